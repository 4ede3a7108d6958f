"""Runs every analysis that a dataset can support."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from analysis.dataset.loading import load_data
from analysis.dataset.manifest import About
from analysis.dataset.reader import Dataset
from analysis.errors import NotEstimable
from analysis.measures.abandonment import (
    Abandonment,
    Step,
    Waits,
    abandonment,
    retention,
    waits_cut_short,
)
from analysis.measures.answers import Answers, answer_counts
from analysis.measures.arms import Arms, compare_arms
from analysis.measures.estimates import Accuracy, estimate_accuracy
from analysis.measures.flow import Flow, participant_flow
from analysis.measures.hit_ratio import (
    HitRatio,
    NudgeOdds,
    PositionBias,
    hit_ratio,
    nudge_odds,
    position_bias,
)
from analysis.measures.ratings import (
    ArmPlayback,
    CacheState,
    ChiSquared,
    QoeMap,
    Ratings,
    by_cache_state,
    chi_squared,
    playback_by_arm,
    qoe_map,
    rating_means,
)
from analysis.measures.sensitivity import Screening, screening
from analysis.measures.stalls import Stalls, stall_check
from analysis.models.comparison import Models, compare_models
from analysis.models.min_rule import MinRule, min_rule
from analysis.models.ordinal import OrdinalFit, fit_ordinal
from analysis.models.rated import ROW_SETS
from analysis.sample.groups import Group
from analysis.sample.options import Options
from analysis.sample.selection import Sample, select_sample

RESULTS_VERSION = 2
Result = TypeVar("Result")


@dataclass(frozen=True)
class Results:
    """What `results.json` holds. A part that cannot be estimated has its reason in `left_out`.

    `models` and `ordinal` have an entry for `all_rows` and one for the paper's `outlier_rule`.
    """

    about: About
    options: Options
    flow: Flow
    groups: dict[str, Group]
    answers: dict[str, Answers] | None
    ratings: Ratings
    by_cache_state: dict[str, CacheState] | None
    playback_by_arm: dict[str, dict[str, ArmPlayback]] | None
    chi_squared: ChiSquared | None
    qoe_map: QoeMap | None
    hit_ratio: HitRatio | None
    position_bias: PositionBias | None
    nudge_odds: NudgeOdds | None
    arms: Arms | None
    abandonment: Abandonment | None
    waits_cut_short: dict[str, Waits] | None
    retention: dict[str, list[Step]] | None
    models: dict[str, Models]
    ordinal: dict[str, OrdinalFit]
    min_rule: MinRule
    stalls: Stalls | None
    screening: Screening | None
    estimates: list[Accuracy] | None
    left_out: dict[str, str]

    def to_json(self, **extra: Any) -> str:
        content = {"format_version": RESULTS_VERSION, "qosrec": version("qosrec"), **asdict(self)}
        return json.dumps(content | extra, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def analyze(data: Dataset | str | Path, options: Options | None = None) -> Results:
    """Analyse a dataset, or whatever `load_data` reads from a path."""
    options = options or Options()
    sample = select_sample(data if isinstance(data, Dataset) else load_data(data), options)
    # The fits are many and tiny, and BLAS threads that wait for each other double their cost.
    with threadpool_limits(1, user_api="blas"):
        return _measure(sample, options)


def _measure(sample: Sample, options: Options) -> Results:
    left_out: dict[str, str] = {}

    def attempt(name: str, measure: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return measure(sample, *arguments)
        except NotEstimable as reason:
            left_out[name] = str(reason)
            return None

    arms = attempt("arms", compare_arms, options)
    bias = attempt("position_bias", position_bias)
    models = {rows: attempt(f"models.{rows}", compare_models, rows, options) for rows in ROW_SETS}
    fits = {rows: attempt(f"ordinal.{rows}", fit_ordinal, rows) for rows in ROW_SETS}
    return Results(
        about=sample.about,
        options=options,
        flow=participant_flow(sample),
        groups=sample.groups,
        answers=attempt("answers", answer_counts),
        ratings=rating_means(sample),
        by_cache_state=attempt("by_cache_state", by_cache_state),
        playback_by_arm=attempt("playback_by_arm", playback_by_arm),
        chi_squared=attempt("chi_squared", chi_squared),
        qoe_map=attempt("qoe_map", qoe_map),
        hit_ratio=attempt("hit_ratio", hit_ratio, bias),
        position_bias=bias,
        nudge_odds=attempt("nudge_odds", nudge_odds),
        arms=arms,
        abandonment=attempt("abandonment", abandonment),
        waits_cut_short=attempt("waits_cut_short", waits_cut_short),
        retention=attempt("retention", retention),
        models={rows: found for rows, found in models.items() if found},
        ordinal={rows: found for rows, found in fits.items() if found},
        min_rule=attempt("min_rule", min_rule) or MinRule(),
        stalls=attempt("stalls", stall_check),
        screening=attempt("screening", screening, arms),
        estimates=attempt("estimates", estimate_accuracy),
        left_out=left_out,
    )
