"""Who took part, how their sessions ended, and under which versions of the study."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from analysis.dataset.schema import RATINGS
from analysis.inference.clustered import Totals
from analysis.sample.filters import Removal
from analysis.sample.selection import Sample

STATUSES = ("completed", "abandoned", "open", "technical")


@dataclass(frozen=True)
class Counts:
    """A view is fully rated without qor if its slate was empty, since qor is then not asked."""

    sessions: int
    watched_any: int
    completed: int
    abandoned: int
    open: int
    technical: int
    completion: float | None
    views: int
    rated_views: int
    fully_rated_views: int
    empty_slates: int
    playback_errors: int
    overridden_views: int
    fallback_views: int


@dataclass(frozen=True)
class Flow:
    """`traits` counts sessions by version, kind, region and so on, where these were recorded.

    `withdrawn_by_arm` is indexed [version][arm]. Those sessions are erased, so no filter applies.
    """

    withdrawn: int
    withdrawn_by_arm: dict[str, dict[str, int]]
    removed: tuple[Removal, ...]
    total: Counts
    by_arm: dict[str, Counts]
    traits: dict[str, dict[str, int]]
    changed_settings: list[str]
    participants_known: bool
    endings_inferred: bool


def completion(sample: Sample) -> Totals:
    """Of all who completed or abandoned, whether or not they got as far as a video."""
    completed, abandoned = (sample.sessions_where(pl.col("status") == s) for s in STATUSES[:2])
    return Totals(completed * 1.0, (completed | abandoned) * 1.0)


def participant_flow(sample: Sample) -> Flow:
    rated = pl.col(RATINGS).is_not_null()
    views = sample.totals(pl.any_horizontal(rated))
    # The site and the simulator store every slate, so there a view without one had none.
    empty = pl.col("shown_size").is_null() & pl.col("shown_size").is_not_null().any()
    empty &= sample.about.source != "imported"
    asked = (pl.col(name).is_not_null() | (empty & (name == "qor")) for name in RATINGS)
    complete = sample.totals(pl.all_horizontal(asked))
    no_slate, broken, finished = sample.totals(empty), sample.totals("broken"), completion(sample)
    overridden = sample.totals(pl.col("player_overrides") > 0)
    fell_back = sample.totals("fell_back")
    endings = {status: sample.sessions_where(pl.col("status") == status) for status in STATUSES}

    def count(keep: Any) -> Counts:
        return Counts(
            sessions=int(keep.sum()),
            watched_any=int((views.counts[keep] > 0).sum()),
            **{status: int(ended[keep].sum()) for status, ended in endings.items()},
            completion=finished.only(keep).estimate().value,
            views=int(views.counts[keep].sum()),
            rated_views=int(views.sums[keep].sum()),
            fully_rated_views=int(complete.sums[keep].sum()),
            empty_slates=int(no_slate.sums[keep].sum()),
            playback_errors=int(broken.sums[keep].sum()),
            overridden_views=int(overridden.sums[keep].sum()),
            fallback_views=int(fell_back.sums[keep].sum()),
        )

    traits = {
        name: dict(sample.sessions[name].drop_nulls().value_counts().sort(name).rows())
        for name in ("version", "kind", "region", "device", "language")
        if sample.sessions[name].count()
    }
    versions = [sample.about.versions.get(name, {}) for name in traits.get("version", ())]
    return Flow(
        sample.about.notes.get("withdrawn", 0),
        sample.about.notes.get("withdrawn_by_arm", {}),
        sample.removals,
        count(sample.sessions_where(pl.col("session") >= 0)),
        {arm: count(sample.in_arm(arm)) for arm in sample.arms},
        traits,
        sorted(_differences(versions)),
        sample.participants_known,
        sample.endings_inferred,
    )


def _differences(settings: list[Any], name: str = "") -> Iterator[str]:
    """The dotted names of the settings that are not the same in every version."""
    if all(isinstance(item, dict) for item in settings):
        for key in set().union(*settings):
            yield from _differences([item.get(key) for item in settings], f"{name}.{key}")
    elif any(item != settings[0] for item in settings):
        yield name.removeprefix(".")
