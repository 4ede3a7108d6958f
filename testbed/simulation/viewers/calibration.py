"""Fits the viewer model to a dataset."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy import optimize

from analysis import Dataset, NotEstimable
from analysis.dataset.schema import RATINGS
from analysis.inference.choice import fit_choices
from recommender.quality.star_map import StarMap
from testbed.errors import StudyError
from testbed.settings.simulation import DEFAULT_INTEREST_LOSS
from testbed.simulation.viewers.playbacks import with_stars_lost
from testbed.simulation.viewers.probit import fit_rating
from testbed.sources.viewer_model import (
    PREDICTORS,
    RatingModel,
    StarScale,
    ViewerModel,
    load_viewers,
)

# More sessions than this change no parameter by an amount that matters.
MAX_SESSIONS = 20_000
FEWEST = 20
METHOD = (
    "Ratings: ordered probits with a random intercept for each person, with interest fitted "
    "given an assumed loss of {loss:g} stars on a nudged video. Level and slope on the quality "
    "model: least squares. Clicks: a conditional logit. Quitting: the observed share at step 1, at "
    "later steps and at the last."
)


def calibrate(
    dataset: Dataset, interest_loss: float = DEFAULT_INTEREST_LOSS, seed: int = 0
) -> ViewerModel:
    """A part that the data cannot fix keeps the default, and is named in `not_fitted`."""
    default, (views, slates) = load_viewers(), _sample(dataset, seed)
    not_fitted: list[str] = []

    def fitted(name: str, fit: Callable[..., Any], fallback: Any, *arguments: Any) -> Any:
        try:
            return fit(*arguments)
        except NotEstimable as reason:
            not_fitted.append(f"{name}: {reason}")
            return fallback

    stars = fitted("stars", _fit_stars, default.stars, views)
    lost = views["stars_lost"].to_numpy()
    views = views.with_columns(
        impairment=StarMap(**stars.model_dump()).impairment(lost),
        min=pl.when(pl.col("qos") < pl.col("interest")).then("qos").otherwise("interest"),
    )
    ratings = {
        name: fitted(name, _fit_rating, usual, views, name, usual, interest_loss, not_fitted)
        for name, usual in default.ratings.items()
    }
    if all(ratings[name] is usual for name, usual in default.ratings.items()):
        raise StudyError(f"Calibration needs at least {FEWEST} ratings of some question.")
    later = _could_quit(views).filter(pl.col("step") > 1)
    first = _could_quit(views).filter(pl.col("step") == 1)
    qoe = np.bincount(later["qoe"].drop_nulls().to_numpy(), minlength=6)[1:]
    parts = {
        "quit_first": fitted("quit_first", _quit_share, default.quit_first, first),
        "quit_later": fitted("quit_later", _quit_share, default.quit_later, later),
        "qoe_shares": (qoe / qoe.sum()).round(4) if qoe.sum() >= FEWEST else default.qoe_shares,
        **fitted(_LEAVING, _fit_leaving, {}, views, dataset.about.source),
        **default.model_dump(include={"position_weights", "nudged_odds", "watched_odds"}),
        **fitted("clicks", _fit_clicks, {}, views, slates, not_fitted),
    }
    return ViewerModel(
        fitted_to=dataset.about.title,
        method=METHOD.format(loss=interest_loss),
        sessions=views["session_id"].n_unique(),
        views=views.height,
        ratings=ratings,
        stars=stars,
        not_fitted=not_fitted,
        **parts,
    )


_VIEW = ["session_id", "step"]
_LEAVING = "quit_last and rated_before_quitting"


def _sample(dataset: Dataset, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Views with their predictors, and slates, of at most MAX_SESSIONS sessions."""
    sessions = dataset.sessions.select("session_id", "version")
    sessions = (
        sessions.sample(MAX_SESSIONS, seed=seed) if sessions.height > MAX_SESSIONS else sessions
    )
    views, slates = (
        dataset.scan(table).join(sessions.lazy(), "session_id").collect(engine="streaming")
        for table in ("views", "recommendations")
    )
    nudging = slates.group_by(_VIEW).agg(nudged_share=pl.col("nudged").mean())
    views = with_stars_lost(views, dataset.about).sort(_VIEW)
    views = views.with_columns(person=pl.col("session_id").rle_id())
    return views.join(nudging, _VIEW, "left", maintain_order="left"), slates


def _fit_stars(views: pl.DataFrame) -> StarScale:
    rated = views.drop_nulls(["qos", "stars_lost"])
    lost, qos = (rated[name].to_numpy() for name in ("stars_lost", "qos"))
    # As much as FEWEST ratings would give, if half of them had lost a quarter of a star.
    if rated.height < FEWEST or rated.height * lost.var() < FEWEST / 64:
        raise NotEstimable("it needs qos ratings of both better and worse playback")

    def errors(values: np.ndarray) -> np.ndarray:
        return StarMap(*values).qos(lost) - qos

    level, slope = optimize.least_squares(errors, (4.3, 0.5), bounds=([1, 0], [5, 100])).x
    return StarScale(level=round(level, 4), slope=round(slope, 4))


def _fit_rating(
    views: pl.DataFrame, name: str, usual: RatingModel, interest_loss: float, not_fitted: list[str]
) -> RatingModel:
    rated = views.with_columns(pl.col(pl.Float64).fill_nan(None)).drop_nulls(name)
    varying = [p for p in PREDICTORS[name] if rated[p].drop_nulls().n_unique() > 1]
    rated = rated.drop_nulls(varying)
    if rated.height < FEWEST or rated[name].n_unique() < 2:
        raise NotEstimable(f"it needs {FEWEST} ratings that are not all alike")
    kept = {p: weight for p, weight in usual.weights.items() if p not in varying}
    not_fitted += [f"the weight of {p} on {name}: it does not vary" for p in kept]
    offset = np.zeros(rated.height)
    for predictor, weight in kept.items():
        offset += weight * rated[predictor].fill_null(0).to_numpy()
    person_sd = None
    if (rated["person"].value_counts()["count"] > 1).sum() < FEWEST / 2:
        not_fitted.append(f"how people differ in {name}: too few rated more than once")
        person_sd = usual.person_sd
    predictors = {p: rated[p].cast(pl.Float64).to_numpy() for p in varying}
    nudged = rated["nudged"].fill_null(False).to_numpy() & (name == "interest")
    model = usual
    # The latent size of the assumed loss depends on the fit, so the two are found in turn.
    for _ in range(3 if nudged.any() else 1):
        loss = nudged * model.shift_for(np.array([interest_loss]))
        stars, people = rated[name].to_numpy(), rated["person"].to_numpy()
        model = fit_rating(stars, predictors, people, offset + loss, person_sd)
    return model.model_copy(update={"weights": model.weights | kept})


def _could_quit(views: pl.DataFrame) -> pl.DataFrame:
    """Views before the last step, in sessions that are known to have gone on or ended."""
    went_on = pl.col("step") < pl.col("step").max().over("session_id")
    guessed = pl.when(went_on).then(pl.lit("continued")).otherwise(pl.lit("abandoned"))
    return views.with_columns(pl.col("outcome").fill_null(guessed)).filter(
        pl.col("step") < pl.col("step").max().over("version"),
        pl.col("outcome").is_in(["continued", "abandoned"]),
    )


def _quit_share(views: pl.DataFrame) -> float:
    if views.height < FEWEST:
        raise NotEstimable(f"it needs {FEWEST} views after which someone could quit")
    return round(views.filter(outcome="abandoned").height / views.height, 4)


def _fit_leaving(views: pl.DataFrame, source: str) -> dict[str, Any]:
    left = views.filter(outcome="abandoned")
    if source not in ("live", "simulated"):
        raise NotEstimable("the logs hold no view that someone left")
    if left.height < FEWEST / 2:
        raise NotEstimable(f"it needs {FEWEST // 2} views that someone left")
    last = views.filter(
        pl.col("step") == pl.col("step").max().over("version"),
        pl.col("outcome").is_in(["completed", "abandoned"]),
    )
    return {
        "quit_last": round(last.filter(outcome="abandoned").height / max(last.height, 1), 4),
        "rated_before_quitting": [round(left[n].count() / left.height, 4) for n in RATINGS],
    }


def _fit_clicks(views: pl.DataFrame, slates: pl.DataFrame, not_fitted: list[str]) -> dict[str, Any]:
    seen = views.group_by("session_id", "video_id").agg(first_seen=pl.col("step").min())
    following = views.filter(pl.col("origin").ne_missing("fresh")).select(
        "session_id", pl.col("step") - 1, "person", chosen="video_id"
    )
    items = (
        slates.join(following, _VIEW)
        .join(seen, ["session_id", "video_id"], "left")
        .sort(*_VIEW, "position")
        .with_columns(
            size=pl.len().over(_VIEW),
            hit=pl.col("video_id") == pl.col("chosen"),
            nudged_odds=pl.col("nudged").fill_null(False),
            watched_odds=(pl.col("first_seen") <= pl.col("step")).fill_null(False),
        )
        .filter(pl.col("hit").sum().over(_VIEW) == 1)
    )
    size = int(items["size"].mode().sort()[-1]) if items.height else 0
    items = items.filter(pl.col("size") == size)
    if size < 2 or items.height < FEWEST * size:
        raise NotEstimable(f"it needs {FEWEST} clicks on slates of two or more")
    odds = []
    for name in ("nudged_odds", "watched_odds"):
        if min(items.filter("hit")[name].sum(), items.filter(~pl.col("hit"))[name].sum()) >= 3:
            odds.append(name)
        else:
            not_fitted.append(f"{name}: too few such videos were offered and clicked")
    places = np.tile(np.eye(size)[:, 1:], (items.height // size, 1))
    features = np.column_stack([places, *(items[name].to_numpy() for name in odds)])
    clicked = items["hit"].to_numpy().reshape(-1, size).argmax(axis=1)
    people = items["person"].to_numpy()[::size].astype(int)
    fit = fit_choices(
        features.reshape(len(clicked), size, -1), np.arange(len(clicked)), clicked, people
    )
    ratios = np.exp(np.clip([0, *(estimate.value or 0 for estimate in fit)], -5, 5))
    weights = (ratios[:size] / ratios[:size].sum()).round(6).tolist()
    return {"position_weights": weights, **dict(zip(odds, ratios[size:].round(4), strict=True))}
