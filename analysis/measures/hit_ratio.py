"""Hit ratio against recommendation ratio, and position bias (the paper's finding 1).

The hit ratio follows the click: each slate is paired with the next view. First videos come from
the trending list and are counted apart.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.errors import NotEstimable
from analysis.inference.choice import fit_choices
from analysis.inference.clustered import Estimate, Floats, Mean, Totals
from analysis.sample.selection import Sample

CLICK = pl.col("origin") == "slate"
ZIPF_EXPONENT = 1.0
# Positions up to this one get a weight each; later ones fall off as a power of the position.
_FREE_POSITIONS = 5


@dataclass(frozen=True)
class Hits:
    """Clicks on slates with one number of cached videos, and the hit ratios to expect of them."""

    clicks: int
    hits: int
    ratio: Mean
    uniform: float
    zipf: float | None
    fitted: float | None


@dataclass(frozen=True)
class Ratios:
    """A filled click is on a video of relevance 0, which only filled a short list of related ones.

    `filled_clicks` is their share of the clicks whose relevance is known.
    """

    hit_ratio: Mean
    recommendation_ratio: Mean
    first_videos: Mean
    filled_clicks: Mean
    related_hit_ratio: Mean
    filled_hit_ratio: Mean


@dataclass(frozen=True)
class HitRatio:
    """`by_arm` is by group. `overall` pools the arms, and so describes none of them."""

    overall: Ratios
    by_arm: dict[str, Ratios]
    by_cached_in_slate: dict[int, Hits]


@dataclass(frozen=True)
class PositionBias:
    """`clicks` counts every slate. The shares and the fit use those of the usual size."""

    clicks: dict[int, int]
    slate_size: int
    shares: list[Mean]
    exponent: Estimate


@dataclass(frozen=True)
class NudgeOdds:
    """Odds of a click on a nudged video against another, at the same position."""

    clicks: int
    odds_ratio: Estimate


def zipf_weights(size: int, exponent: float) -> Floats:
    weights = np.arange(1.0, size + 1) ** -exponent
    return weights / weights.sum()


def hit_ratio(sample: Sample, position_bias: PositionBias | None) -> HitRatio:
    if not sample.views["origin"].count():
        raise NotEstimable("the data does not say in which order the videos were watched")
    filled = pl.col("relevance") == 0
    offered = sample.totals(pl.col("from_cached") / pl.col("from_size"), CLICK)
    shares = {
        "hit_ratio": sample.totals("cached", CLICK),
        "first_videos": sample.totals("cached", pl.col("origin") == "trending"),
        "filled_clicks": sample.totals(filled, CLICK),
        "related_hit_ratio": sample.totals("cached", CLICK & ~filled),
        "filled_hit_ratio": sample.totals("cached", CLICK & filled),
    }

    def ratios(keep: NDArray[np.bool_]) -> Ratios:
        found = {name: totals.only(keep).share() for name, totals in shares.items()}
        return Ratios(recommendation_ratio=_mean_fraction(offered.only(keep)), **found)

    by_arm = {group: ratios(sample.in_group(group)) for group in sample.groups}
    clicks = (
        sample.views.filter(CLICK)
        .select("session", "cached", "from_size", "from_cached", "from_cached_bits")
        .drop_nulls(["cached", "from_cached"])
    )
    exponent = position_bias.exponent.value if position_bias else None
    groups = clicks.partition_by("from_cached", as_dict=True)
    by_cached = {int(key[0]): _hits(groups[key], exponent) for key in sorted(groups)}
    return HitRatio(ratios(np.ones(sample.sessions.height, bool)), by_arm, by_cached)


def _mean_fraction(fractions: Totals) -> Mean:
    """A slate's cached share varies far less than a 0 or 1, so Wilson's interval would not do."""
    mean = fractions.mean()
    if mean.low is None or mean.high is None:
        return mean
    return replace(mean, low=max(mean.low, 0.0), high=min(mean.high, 1.0))


def _hits(clicks: pl.DataFrame, exponent: float | None) -> Hits:
    ratio = Totals.of(clicks["cached"].to_numpy(), clicks["session"].to_numpy()).share()
    uniform = clicks.select((pl.col("from_cached") / pl.col("from_size")).mean()).item()
    if ratio.mean == uniform and uniform in (0, 1):
        ratio = Mean(ratio.n, ratio.participants, ratio.mean)  # the slates left no choice
    return Hits(
        clicks=clicks.height,
        hits=int(clicks["cached"].sum()),
        ratio=ratio,
        uniform=uniform,
        zipf=_expected(clicks, ZIPF_EXPONENT),
        fitted=None if exponent is None else _expected(clicks, exponent),
    )


def _expected(clicks: pl.DataFrame, exponent: float) -> float | None:
    """The hit ratio if position j drew clicks as j^-exponent, given where cached videos stood."""
    known = clicks.drop_nulls("from_cached_bits")
    total = 0.0
    for (size,), slates in known.group_by("from_size", maintain_order=True):
        patterns, counts = np.unique(slates["from_cached_bits"].to_numpy(), return_counts=True)
        total += float(counts @ _positions(patterns, size) @ zipf_weights(size, exponent))
    return total / known.height if known.height else None


def _positions(bits: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    return (bits[:, None] >> np.arange(size)) & 1


def _placed_clicks(sample: Sample) -> tuple[pl.DataFrame, int]:
    """The clicks whose position is known, and the usual size of their slates."""
    clicks = sample.views.select("origin", "session", "position", "from_size", "from_nudged_bits")
    clicks = clicks.filter(CLICK, pl.col("position") <= pl.col("from_size"))
    if clicks.is_empty():
        raise NotEstimable("the data holds no click with its slate and position")
    size = int(clicks["from_size"].mode().sort()[-1])
    if size < 2:
        raise NotEstimable("the slates hold only one video")
    return clicks, size


def position_bias(sample: Sample) -> PositionBias:
    """Fit P(position j) = j^-s / sum(k^-s) by maximum likelihood. s = 0 is no bias."""
    clicks, size = _placed_clicks(sample)
    usual = clicks.filter(pl.col("from_size") == size)
    places, sessions = usual["position"].to_numpy() - 1, usual["session"].to_numpy()
    features = -np.log(np.arange(1.0, size + 1)).reshape(1, size, 1)
    [exponent] = fit_choices(features, np.zeros_like(places), places, sessions)
    return PositionBias(
        dict(clicks["position"].value_counts().sort("position").rows()),
        size,
        [Totals.of(places == place, sessions).share() for place in range(size)],
        exponent,
    )


def nudge_odds(sample: Sample) -> NudgeOdds:
    """A conditional logit on position and nudging, since nudged videos tend to stand on top."""
    clicks, size = _placed_clicks(sample)
    clicks = clicks.filter(pl.col("from_size") == size).drop_nulls("from_nudged_bits")
    patterns, slates = np.unique(clicks["from_nudged_bits"].to_numpy(), return_inverse=True)
    nudged = _positions(patterns, size)
    if not (nudged.any(axis=1) & ~nudged.all(axis=1)).any():
        raise NotEstimable("no slate that was clicked mixes nudged videos with others")
    positions = np.arange(1, size + 1)
    capped = np.minimum(positions, _FREE_POSITIONS)
    columns = [capped == position for position in range(2, min(size, _FREE_POSITIONS) + 1)]
    if size > _FREE_POSITIONS:
        columns.append(np.log(positions / capped))
    features = np.stack(np.broadcast_arrays(nudged, *columns), axis=2).astype(float)
    places, sessions = clicks["position"].to_numpy() - 1, clicks["session"].to_numpy()
    log_odds = fit_choices(features, slates, places, sessions)[0]
    bounds = (log_odds.value, log_odds.low, log_odds.high)
    odds, low, high = (None if bound is None else math.exp(bound) for bound in bounds)
    return NudgeOdds(clicks.height, Estimate(odds, low, high, p=log_odds.p))
