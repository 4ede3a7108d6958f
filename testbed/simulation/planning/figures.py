"""The figures of a sweep: results against a setting, and one result against another."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from testbed.settings.videos import amount_of
from testbed.simulation.result_names import RESULT_NAMES

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvPX<>*hp"
LINES = ("-", "--", "-.", ":")
# A figure is as wide as a two-column page. Its text is in TrueType, which publishers ask for.
WIDTH_IN, PANEL_HEIGHT_IN, MOST_COLUMNS, MOST_PANELS = 7.0, 2.2, 3, 24
STYLE = {"font.size": 8, "axes.titlesize": 8, "pdf.fonttype": 42, "text.parse_math": False}
_MOST_TICKS, _LOG_SPAN = 7, 20
_THIN: dict[str, Any] = {"markersize": 4, "linewidth": 1.1, "markerfacecolor": "none"}
_TURNED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


def plot_results(
    results: pl.DataFrame,
    varied: Sequence[str],
    shown: Sequence[str],
    against: str,
    stem: str | Path,
) -> None:
    """A panel for each result and each combination of the other settings, with a line for each arm.

    `against` is a varied setting, or a result: then each line follows the first setting, whose
    values have a marker each. A column NAME takes its interval from NAME_low and NAME_high. Writes
    stem.png and stem.pdf.
    """
    along = against if against in varied else varied[0]
    others = [name for name in varied if name != along]
    parts = results.partition_by(others, as_dict=True) if others else {(): results}
    parts = dict(list(parts.items())[: max(MOST_PANELS // len(shown), 1)])
    arms, values = (results[name].unique(maintain_order=True).to_list() for name in ("arm", along))
    markers = dict(zip(values, MARKERS, strict=False)) if len(values) <= len(MARKERS) else {}
    with rc_context(STYLE):  # type: ignore[arg-type]
        figure, panels = _grid(len(parts), len(shown))
        for (key, rows), row in zip(parts.items(), panels, strict=True):
            for name, axes in zip(shown, row, strict=True):
                for number, arm in enumerate(arms):
                    own, style = rows.filter(arm=arm), _style(number)
                    if against == along:
                        _draw_along(axes, own, name, along, values, style)
                    else:
                        _draw_against(axes, own, name, against, along, markers, style)
                title = "\n".join(
                    _wrapped(f"{n} = {v}", 36) for n, v in zip(others, key, strict=True)
                )
                _label(
                    axes, RESULT_NAMES.get(against, against), RESULT_NAMES.get(name, name), title
                )
        keys = {
            arm: _style(n) | ({} if against == along else {"marker": ""})
            for n, arm in enumerate(arms)
        }
        _legend(figure, keys.items(), "outside upper center")
        if against != along and markers:
            keyed = [
                (v, {"marker": m, "color": "0.3", "linestyle": ""}) for v, m in markers.items()
            ]
            _legend(figure, keyed, "outside lower center", along)
        for suffix in (".png", ".pdf"):
            figure.savefig(f"{stem}{suffix}", dpi=200, bbox_inches="tight")


def _grid(parts: int, results: int) -> tuple[Figure, np.ndarray]:
    """The panels by part and result. Those of one result share their scale."""
    count = parts * results
    columns = (
        results if 1 < results <= 4 and parts > 1 else 2 if count == 4 else min(count, MOST_COLUMNS)
    )
    rows = math.ceil(count / columns)
    size = (
        WIDTH_IN * (0.6 if count == 1 else 1),
        rows * PANEL_HEIGHT_IN + (1.2 if columns < 3 else 0.5),
    )
    figure = Figure(figsize=size, layout="constrained")
    panels: list[Axes] = []
    for place in range(count):
        first = panels[place % results] if place >= results else None
        panels.append(figure.add_subplot(rows, columns, place + 1, sharex=first, sharey=first))
    return figure, np.array(panels, object).reshape(parts, results)


def _style(arm: int) -> dict[str, Any]:
    """Arms differ in three ways, so that they can be told apart in grey and where they coincide."""
    cycles = {"color": COLOURS, "marker": MARKERS, "linestyle": LINES}
    return {name: cycle[arm % len(cycle)] for name, cycle in cycles.items()} | _THIN


def _draw_along(
    axes: Axes,
    rows: pl.DataFrame,
    name: str,
    setting: str,
    values: list[Any],
    style: dict[str, Any],
) -> None:
    amounts = _amounts(values)
    places = dict(zip(values, amounts or range(len(values)), strict=True))
    rows = rows.with_columns(x=pl.Series([float(places[value]) for value in rows[setting]])).sort(
        "x"
    )
    style = style if amounts else style | {"linestyle": ""}
    axes.errorbar(rows["x"], _numbers(rows, name), _errors(rows, name), elinewidth=0.7, **style)
    if amounts and min(amounts) > 0 and max(amounts) >= _LOG_SPAN * min(amounts):
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if not amounts:
        axes.set_xlim(-0.5, len(values) - 0.5)
    if not amounts or isinstance(values[0], str) or axes.get_xscale() == "log":
        _tick(axes, sorted(values, key=places.__getitem__), places, may_skip=bool(amounts))
    elif all(isinstance(value, int) for value in values):
        axes.locator_params(axis="x", integer=True, nbins=5)


def _tick(axes: Axes, values: list[Any], places: dict[Any, float], may_skip: bool) -> None:
    """At the swept values, but for those too near the one before to be read."""
    at = axes.xaxis.get_transform().transform([places[value] for value in values])
    kept: list[Any] = []
    last = -math.inf
    for value, place in zip(values, at, strict=True):
        if not may_skip or place - last >= np.ptp(at) / _MOST_TICKS:
            kept, last = [*kept, value], place
    labels = [textwrap.shorten(f"{v:g}" if isinstance(v, float) else str(v), 60) for v in kept]
    is_long = max(map(len, labels)) * len(labels) > 30
    turn = _TURNED if is_long else {}
    axes.set_xticks(
        [places[value] for value in kept], [_wrapped(label, 24) for label in labels], **turn
    )


def _draw_against(
    axes: Axes,
    rows: pl.DataFrame,
    name: str,
    other: str,
    setting: str,
    markers: dict[Any, str],
    style: dict[str, Any],
) -> None:
    x, y, amounts = _numbers(rows, other), _numbers(rows, name), _amounts(rows[setting].to_list())
    axes.errorbar(
        x,
        y,
        _errors(rows, name),
        _errors(rows, other),
        "none",
        ecolor=style["color"],
        elinewidth=0.7,
    )
    if amounts:
        order = np.argsort(amounts)
        axes.plot(x[order], y[order], **style)[0].set_marker("")
    for value, *point in zip(rows[setting], x, y, strict=True):
        axes.plot(*point, **style)[0].set(marker=markers.get(value, "."), markersize=5)
    axes.locator_params(axis="x", nbins=5)


def _amounts(values: list[Any]) -> list[float] | None:
    """Where the values lie on one scale: all numbers, all percentages, or all bytes."""
    found = [amount_of(v) if isinstance(v, str) else (v, "number") for v in values]
    kinds = {kind for _, kind in found}
    return [float(amount) for amount, _ in found] if len(kinds) == 1 and all(kinds) else None


def _numbers(rows: pl.DataFrame, name: str) -> np.ndarray:
    return rows[name].cast(pl.Float64).to_numpy()


def _errors(rows: pl.DataFrame, name: str) -> np.ndarray:
    bounds = np.array([_numbers(rows, f"{name}_{end}") for end in ("low", "high")])
    return np.nan_to_num(np.abs(bounds - _numbers(rows, name)))


def _label(axes: Axes, x: str, y: str, title: str) -> None:
    axes.set(xlabel=_wrapped(x, 34), ylabel=_wrapped(y, 28), title=title)
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.5)


def _legend(
    figure: Figure, keys: Iterable[tuple[Any, dict[str, Any]]], place: str, title: str | None = None
) -> None:
    """With as many columns as its longest label leaves room for."""
    labels, styles = zip(*((_wrapped(str(key), 40), style) for key, style in keys), strict=True)
    longest = max(len(line) for label in labels for line in label.splitlines() or [""])
    columns = max(int(figure.get_figwidth() / (0.55 + 0.065 * longest)), 1)
    handles = [Line2D([], [], **_THIN | style) for style in styles]
    figure.legend(handles, labels, loc=place, ncols=columns, frameon=False, title=title)  # type: ignore[call-overload]


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width)
