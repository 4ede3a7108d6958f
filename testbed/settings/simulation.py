"""Settings of simulated viewers. They are no part of a study's version."""

from typing import Literal

from testbed.settings.section import Section, setting

DEFAULT_INTEREST_LOSS = 0.3
DEFAULT_QUIT_EFFECT = 0.2


class SimulationSettings(Section):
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
    replicates: int = setting(10, "lru and lfu: independent runs of the cache.", ge=2, le=1000)
    warm_up: int | None = setting(
        None,
        "lru and lfu: uncounted sessions before each replicate; 20 for each place in the cache.",
        example=10_000,
        ge=0,
    )
