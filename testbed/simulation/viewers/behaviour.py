"""A viewer model and a study's settings, as look-up tables for the viewers' kernels."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from analysis.dataset.schema import RATINGS
from testbed.settings.fieldwork import SessionSettings
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.viewers.alias import AliasTable, alias_table
from testbed.simulation.viewers.stopping import LEAVING_PER_MS, reaches
from testbed.sources.viewer_model import ViewerModel

NOISE_BITS = 12
# Latent values are whole numbers of steps, so that a rating is two look-ups. A step is 1/256 of the
# noise's deviation, which moves no mean by more than 0.003 stars.
STEPS = 256
# The table of interest lost runs from -LOSS_RANGE to LOSS_RANGE stars.
LOSS_RANGE, LOSS_STEPS_PER_STAR = 8, 100


class Behaviour(NamedTuple):
    """Latent values are in STEPS. `person` and `stars` have a row for each of RATINGS, and
    `stars` has its zero in the middle column."""

    noise: np.ndarray
    person: np.ndarray
    stars: np.ndarray
    interest_loss: float
    relevance_loss: float
    interest_shift: np.ndarray
    best_stars: float
    impairment_per_star: float
    qos_weight: float
    qor_weight: float
    qoe_latent: np.ndarray
    position_weights: np.ndarray
    positions: AliasTable
    nudged_odds: float
    watched_odds: float
    fresh_start: float
    quit_first: float
    quit_by_qoe: np.ndarray
    quit_last: float
    rated_before_quitting: tuple[float, float, float, float]
    reach: np.ndarray
    leaving_per_ms: float
    min_watch_s: float


def behaviour_of(
    model: ViewerModel, settings: SimulationSettings, session: SessionSettings, best_stars: float
) -> Behaviour:
    """`best_stars` is what the quality model gives flawless playback."""
    levels = 1 << NOISE_BITS
    losses = np.arange(-LOSS_RANGE * LOSS_STEPS_PER_STAR, LOSS_RANGE * LOSS_STEPS_PER_STAR + 1)
    fitted = settings.clicks == "fitted"
    ratings = [model.ratings[name] for name in RATINGS]
    normal = ndtri((np.arange(levels) + 0.5) / levels)
    person = np.outer([rating.person_sd for rating in ratings], normal)
    interest = model.ratings["interest"].shift_for(losses / LOSS_STEPS_PER_STAR)
    qos, qor = (
        model.ratings["qos"].weights["impairment"],
        model.ratings["qor"].weights["nudged_share"],
    )
    qoe = _qoe_latent(model, settings.qoe_shape)
    largest_shift = np.abs([*interest, qos, qor, *qoe.ravel()]).max()
    reach = int(STEPS * (normal.max() + person.max() + largest_shift)) + 4
    latents = np.arange(-reach, reach + 1) / STEPS
    position_weights = _position_weights(model, settings, session.slate)
    return Behaviour(
        noise=_in_steps(normal).astype(np.int16),
        person=_in_steps(person).astype(np.int16),
        stars=np.array([1 + np.searchsorted(rating.cuts, latents) for rating in ratings], np.uint8),
        interest_loss=settings.interest_loss,
        relevance_loss=settings.relevance_loss,
        interest_shift=_in_steps(interest),
        best_stars=float(np.float32(best_stars)),
        impairment_per_star=model.star_map().impairment_per_star,
        qos_weight=STEPS * qos,
        qor_weight=STEPS * qor,
        qoe_latent=_in_steps(qoe),
        position_weights=position_weights,
        positions=alias_table(position_weights),
        nudged_odds=model.nudged_odds if fitted else 1.0,
        watched_odds=model.watched_odds if fitted else 1.0,
        fresh_start=settings.fresh_start,
        quit_first=model.quit_first * settings.quitting,
        quit_by_qoe=_quit_by_qoe(model, settings.quit_effect) * settings.quitting,
        quit_last=model.quit_last * settings.quitting,
        rated_before_quitting=model.rated_before_quitting,
        reach=reaches(settings.stops_early),
        leaving_per_ms=LEAVING_PER_MS * settings.stops_early,
        min_watch_s=float(session.min_watch_s),
    )


def _in_steps(latent: np.ndarray) -> np.ndarray:
    return np.round(STEPS * latent).astype(np.int32)


def _qoe_latent(model: ViewerModel, shape: str) -> np.ndarray:
    """By qos and interest. Every shape agrees with the fit where the two are equal."""
    weights = model.ratings["qoe"].weights
    qos, interest = np.indices((6, 6))
    if shape == "fitted":
        least = weights["min"] * np.minimum(qos, interest)
        return weights["qos"] * qos + weights["interest"] * interest + least
    return sum(weights.values()) * (
        np.minimum(qos, interest) if shape == "min" else (qos + interest) / 2
    )


def _position_weights(model: ViewerModel, settings: SimulationSettings, slate: int) -> np.ndarray:
    fitted = np.array(model.position_weights)
    exponent = settings.zipf_exponent if settings.clicks == "zipf" else 0.0
    if settings.clicks == "fitted" and len(fitted) >= slate:
        return fitted[:slate]
    if settings.clicks == "fitted" and len(fitted) > 1:
        # A longer slate than was observed follows the Zipf law nearest to the fit.
        exponent = -np.polyfit(np.log(np.arange(1, len(fitted) + 1)), np.log(fitted), 1)[0]
    return np.arange(1.0, slate + 1) ** -exponent


def _quit_by_qoe(model: ViewerModel, effect: float) -> np.ndarray:
    """The chance of quitting after step 1, by qoe. Over the fitted data it is the observed rate."""
    if model.quit_later in (0, 1):
        return np.full(6, model.quit_later)
    stars, shares = np.arange(6), np.r_[0, model.qoe_shares] / sum(model.qoe_shares)
    intercepts = logit(model.quit_later) + np.linspace(0, 6 * effect + 1e-9, 2001)
    rates = expit(intercepts[:, None] - effect * stars) @ shares
    return expit(np.interp(model.quit_later, rates, intercepts) - effect * stars)
