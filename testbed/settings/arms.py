"""Settings of an arm. Those of a built-in policy are declared in its own module."""

from dataclasses import Field, fields
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import model_validator

from recommender.policies.built_in import BUILT_IN
from recommender.policies.policy import Policy
from testbed.settings.delivery import EXAMPLE_QUALITY, EXAMPLE_STALLS, Quality, Stalls
from testbed.settings.network import Rule
from testbed.settings.section import CODE_REFERENCE, Section, setting, with_settings

IMPAIRMENTS = ("stall_every_s", "stall_ms", "startup_ms", "height_px", "stalls", "quality")
CUSTOM = "custom"


class _ArmSettings(Section):
    policy: str = "related"
    max_nudged: int | None = setting(
        None, "The most slots that may hold a video from outside the baseline.", example=2, ge=0
    )
    shuffle: bool = setting(False, "Show the slate in random order.")
    stall_every_s: float | None = setting(None, "Overrides [delivery].", example=8.0, ge=0.5)
    stall_ms: int | None = setting(None, "Overrides [delivery].", example=1000, ge=0, le=60_000)
    startup_ms: int | None = setting(None, "Overrides [delivery].", example=2000, ge=0, le=60_000)
    height_px: int | None = setting(None, "Overrides [delivery].", example=240, ge=32, le=2160)
    stalls: Stalls | None = setting(None, "Overrides [delivery].", example=EXAMPLE_STALLS)
    quality: Quality | None = setting(None, "Overrides [delivery].", example=EXAMPLE_QUALITY)
    abr: Rule | None = setting(None, "Overrides [network].", example="mpc")
    qos_model: str | None = setting(
        None,
        "qoe, class: a model from `qos train`. Without it, QoS is estimated from cache state.",
        example="qos.model",
    )
    true_qos: bool = setting(
        False, "qoe, class: know the true QoS, as an upper bound. For simulation only."
    )
    function: str | None = setting(
        None,
        "custom: your function, as file.py:name.",
        example="policy.py:recommend",
        pattern=CODE_REFERENCE,
    )
    files: list[str] = setting(
        [], "custom: files or folders that your code reads and does not name.", max_length=100
    )
    time_limit_s: float = setting(
        1.0, "class: on the live site, a slower slate is replaced by the baseline.", ge=0.01, le=30
    )

    @model_validator(mode="after")
    def keys_suit_the_policy(self) -> Self:
        for key, policies in _POLICIES_WITH.items():
            if self.policy not in policies and self._is_changed(key):
                raise ValueError(
                    f"{key} applies to {' or '.join(policies)}, but the policy is {self.policy}"
                )
        if self.policy != CUSTOM:
            self.built_in()
        elif bool(self.function) == self.is_class:
            raise ValueError(
                'the custom policy needs either class = "file.py:Name" or function = "file.py:name"'
            )
        for key in ("qos_model", "true_qos", "time_limit_s") if self.function else ():
            if self._is_changed(key):
                raise ValueError(f"{key} applies to a class, not to a function")
        if self.true_qos and self.qos_model:
            raise ValueError("give qos_model or true_qos, not both")
        return self

    @property
    def is_class(self) -> bool:
        return bool(getattr(self, "class"))

    @property
    def reads_qos(self) -> bool:
        return self.is_class or (self.policy != CUSTOM and BUILT_IN[self.policy].reads_qos)

    @property
    def own_code(self) -> str | None:
        return getattr(self, "class") or self.function

    def built_in(self) -> Policy:
        kind = BUILT_IN[self.policy]
        keys = {field.name for field in fields(kind)}
        return kind(**self.model_dump(include=keys, exclude_none=True))

    def _is_changed(self, key: str) -> bool:
        return getattr(self, key) != type(self).model_fields[key].default


def _options() -> dict[str, dict[str, Field]]:
    """For each setting of a built-in policy, its declaration in each policy that has it."""
    found: dict[str, dict[str, Field]] = {}
    for name, policy in BUILT_IN.items():
        for field in fields(policy):
            if "help" in field.metadata:
                found.setdefault(field.name, {})[name] = field
    return found


def _as_setting(declared: dict[str, Field]) -> tuple[Any, Any]:
    """Where the policies' defaults differ, the setting has none."""
    first = next(iter(declared.values()))
    limits, default, kind = dict(first.metadata), first.default, type(first.default)
    text = f"{', '.join(declared)}: {limits.pop('help')}"
    if isinstance(default, tuple):
        default, kind = list(default), list[type(default[0])]  # type: ignore[assignment, misc]
    if all(field.default == first.default for field in declared.values()):
        return kind, setting(default, text, **limits)
    text += f" By default {', '.join(str(field.default) for field in declared.values())}."
    return kind | None, setting(None, text, example=default, **limits)


_NAMES = (*BUILT_IN, CUSTOM)
_READ_QOS = [*(name for name, policy in BUILT_IN.items() if policy.reads_qos), CUSTOM]
_POLICIES_WITH = {
    **{key: list(declared) for key, declared in _options().items()},
    **dict.fromkeys(("qos_model", "true_qos"), _READ_QOS),
    **{key: [CUSTOM] for key in ("class", "function", "files", "time_limit_s")},
}
_CLASS = setting(
    None, "custom: your class, as file.py:Name.", example="policy.py:Mine", pattern=CODE_REFERENCE
)
if TYPE_CHECKING:
    ArmSettings = _ArmSettings
else:
    ArmSettings = with_settings(
        _ArmSettings,
        {
            "policy": (Literal[_NAMES], setting("related", f"One of {', '.join(_NAMES)}.")),
            "class": (str | None, _CLASS),
            **{key: _as_setting(declared) for key, declared in _options().items()},
        },
    )
