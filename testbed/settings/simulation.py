"""Settings of simulated viewers. They are no part of a study's version."""

from typing import TYPE_CHECKING, Literal

from testbed.settings.section import CODE_REFERENCE, Section, setting, with_settings

DEFAULT_INTEREST_LOSS = 0.3
DEFAULT_QUIT_EFFECT = 0.2


class _SimulationSettings(Section):
    viewers: str | None = setting(
        None,
        "A viewer model from `calibrate`. By default the fit to the paper's logs.",
        example="viewers.json",
    )
    start: Literal["trending", "popular"] = setting(
        "trending", "trending: any trending video alike. popular: in proportion to views."
    )
    clicks: Literal["fitted", "uniform", "zipf"] = setting(
        "fitted", "How position sways a click: fitted, uniform or zipf."
    )
    zipf_exponent: float = setting(0.8, "zipf: position n weighs n to minus this.", ge=0, le=10)
    fresh_start: float = setting(
        0.0, "Chance of leaving the slate for a fresh start, at each step.", ge=0, le=1
    )
    quitting: bool = setting(True, "Viewers may quit before the last view.")
    stopping: bool | None = setting(
        None,
        "Viewers may stop part-way through a video that keeps them waiting. By default, if they "
        "may quit.",
        example=True,
    )
    interest_loss: float = setting(
        DEFAULT_INTEREST_LOSS, "Assumed stars of interest lost on a nudged video.", ge=0, le=2
    )
    relevance_loss: float = setting(
        0.0,
        "Assumed further stars lost for each unit of relevance below the baseline's mean.",
        ge=0,
        le=4,
    )
    quit_effect: float = setting(
        DEFAULT_QUIT_EFFECT,
        "Assumed rise in the log-odds of quitting for each star less of qoe, after step 1.",
        ge=0,
        le=5,
    )
    qoe_shape: Literal["fitted", "min", "additive"] = setting(
        "fitted", "How qos and interest make qoe: as fitted, by their min, or by their mean."
    )
    replicates: int | None = setting(
        None,
        "Independent runs that share the sessions: 10 with lru or lfu, 1 for a policy that learns.",
        example=10,
        ge=1,
        le=1000,
    )
    concurrent: int | None = setting(
        None,
        "Sessions that watch at once: a quarter of an lru or lfu cache's size. For a policy that "
        "learns, one in 200 of a run's, up to 100.",
        example=16,
        ge=1,
        le=100_000,
    )
    warm_up: int | None = setting(
        None,
        "lru and lfu: uncounted sessions before each replicate; 20 for each place in the cache.",
        example=10_000,
        ge=0,
    )
    files: list[str] = setting(
        [], "Files or folders that `class` reads and does not name in its code.", max_length=100
    )

    @property
    def stops_early(self) -> bool:
        return self.quitting if self.stopping is None else self.stopping

    @property
    def own_code(self) -> str | None:
        return getattr(self, "class")


_CLASS = setting(
    None, "Your own viewers, as file.py:Name.", example="viewers.py:Mine", pattern=CODE_REFERENCE
)
if TYPE_CHECKING:
    SimulationSettings = _SimulationSettings
else:
    SimulationSettings = with_settings(_SimulationSettings, {"class": (str | None, _CLASS)})
