"""How numbers and names are spelled in a report."""

from collections.abc import Iterable
from typing import Literal

from analysis.inference.clustered import ALPHA, Estimate, Mean

Kind = Literal["text", "count", "number", "signed", "share", "points", "p"]
Value = Estimate | Mean | float | str | None
MINUS, DASH = "\u2212", "\u2013"

NAMES = {
    "interest": "Interest",
    "qos": "QoS",
    "qor": "QoR",
    "qoe": "QoE",
    "overall": "Fifth question",
    "hit_ratio": "Hit ratio",
    "completion": "Completion",
    "min": "min(QoS, interest)",
}
_FORMATS = {
    "count": "{:z,.0f}",
    "number": "{:z.2f}",
    "signed": "{:+z.2f}",
    "share": "{:z.0%}",
    "points": "{:+z.1%}",
}


def name(key: str) -> str:
    """A rating's or an outcome's name inside a sentence."""
    return NAMES[key] if NAMES[key].startswith("Qo") else NAMES[key][0].lower() + NAMES[key][1:]


def point(value: Value) -> float | str | None:
    return value.value if isinstance(value, Estimate | Mean) else value


def bounds(value: Value) -> tuple[float | None, float | None]:
    return (value.low, value.high) if isinstance(value, Estimate | Mean) else (None, None)


def number(value: Value, kind: Kind = "number") -> str:
    value = point(value)
    if value is None:
        return DASH
    if isinstance(value, str) or kind == "text":
        return str(value)
    if kind == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if kind == "share" and 0 < min(value, 1 - value) < 0.005:
        return "<1%" if value < 0.5 else ">99%"
    text = _FORMATS[kind].format(value).replace("-", MINUS)
    return text.removesuffix("%") if kind == "points" else text


def with_interval(value: Value, kind: Kind = "number", unit: str = "") -> str:
    """Such as "+0.42 stars (95% interval +0.10 to +0.74)"."""
    low, high = bounds(value)
    text = f"{number(value, kind)} {unit}".strip()
    if low is None:
        return f"{text} (no interval can be estimated)"
    return f"{text} (95% interval {number(low, kind)} to {number(high, kind)})"


def span(values: Iterable[float | None], kind: Kind = "number") -> str:
    """The lowest and the highest, such as "31% to 100%". It is empty if there is no value."""
    known = sorted(value for value in values if value is not None)
    return " to ".join(dict.fromkeys(number(value, kind) for value in known[:1] + known[-1:]))


def tiny_p(p: float) -> str:
    if p < 1e-300:
        return "< 1e-300"
    return f"{p:.1e}" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    return f"p {'' if p < 0.001 else '= '}{number(p, 'p')}"


def is_clear(p: float | None) -> bool:
    return p is not None and p < ALPHA


def higher_or_lower(difference: Estimate) -> str:
    return "higher" if (difference.value or 0) > 0 else "lower"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]
