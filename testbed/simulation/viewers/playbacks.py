"""What the quality model makes of each view of a dataset."""

from functools import cache

import numpy as np
import polars as pl

from analysis import About
from recommender.delivery.scripts import Script
from recommender.quality.model import default_model
from recommender.quality.rating import playback_stars
from recommender.quality.star_map import TYPICAL_DURATION_S, Judge
from testbed.settings.study import StudySettings

_PLAYBACK = ("version", "arm", "cached", "height_px", "duration_s")
_WAITS = ("planned_startup_ms", "planned_stalls", "planned_stall_ms")


def with_stars_lost(views: pl.DataFrame, about: About) -> pl.DataFrame:
    """Add how far each view's plan falls below flawless playback.

    Older datasets and other people's logs have no `planned_stars`. There an uncached view has its
    arm's beat or the paper's, or under a network its stalls spread evenly.
    """
    usual, judge = default_model().best, Judge()
    notes = about.notes.get("versions", {})
    best = {version: own.get("best_stars", usual) for version, own in notes.items()}
    lost = pl.col("version").replace_strict(best, default=usual, return_dtype=pl.Float64)
    lost -= pl.col("planned_stars")
    studies = {version: StudySettings.model_validate(s) for version, s in about.versions.items()}

    @cache
    def beat_stars(script: Script) -> float:
        waits = [(0, script.startup_ms), *script.waits(TYPICAL_DURATION_S).stalls]
        return playback_stars(TYPICAL_DURATION_S, [(at_s, ms / 1000) for at_s, ms in waits])

    def unrecorded(row: tuple) -> float | None:
        version, arm, cached, height_px, duration_s, startup_ms, stalls, stall_ms = row
        if cached is not False:
            return cached and 0.0
        study = studies.get(version)
        if not (study and study.network):
            stars = beat_stars(
                study.delivery_in(arm).script if study and arm in study.arms else Script()
            )
        elif duration_s and stalls is not None:
            each = [
                (at_s, stall_ms / stalls / 1000)
                for at_s in np.linspace(0, duration_s, stalls + 2)[1:-1]
            ]
            stars = playback_stars(duration_s, [(0, (startup_ms or 0) / 1000), *each])
        else:
            return None
        return usual - 1 - (stars - 1) * float(judge.picture(height_px, 0, 0) if height_px else 1)

    old = views.filter(pl.col("planned_stars").is_null()).select(*_PLAYBACK, *_WAITS)
    filled = pl.Series(list(map(cache(unrecorded), old.iter_rows())), dtype=pl.Float64)
    known = views.select(lost.clip(0)).to_series()
    return views.with_columns(stars_lost=known.scatter(known.is_null().arg_true(), filled))
