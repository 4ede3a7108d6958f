"""A viewer model and a study's settings, as look-up tables for the compiled walk."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from analysis.dataset.schema import RATINGS
from recommender.delivery.stars import StarMap
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.viewers.model import ViewerModel

NOISE_BITS = 12
# The table of interest lost runs from -LOSS_RANGE to LOSS_RANGE stars.
LOSS_RANGE, LOSS_STEPS_PER_STAR = 8, 100


class Behaviour(NamedTuple):
    """Arrays with a row for each rating follow the order of RATINGS."""

    normal: np.ndarray
    cuts: np.ndarray
    person_sd: np.ndarray
    interest_loss: float
    relevance_loss: float
    interest_shift: np.ndarray
    qos_weight: float
    qor_weight: float
    qoe_latent: np.ndarray
    star_map: StarMap
    position_weights: np.ndarray
    nudged_odds: float
    watched_odds: float
    fresh_start: float
    quit_first: float
    quit_by_qoe: np.ndarray


def behaviour_of(model: ViewerModel, settings: SimulationSettings, slate: int) -> Behaviour:
    levels = 1 << NOISE_BITS
    losses = np.arange(-LOSS_RANGE * LOSS_STEPS_PER_STAR, LOSS_RANGE * LOSS_STEPS_PER_STAR + 1)
    fitted = settings.clicks == "fitted"
    return Behaviour(
        normal=ndtri((np.arange(levels) + 0.5) / levels).astype(np.float32),
        cuts=np.array([model.ratings[name].cuts for name in RATINGS], np.float32),
        person_sd=np.array([model.ratings[name].person_sd for name in RATINGS], np.float32),
        interest_loss=settings.interest_loss,
        relevance_loss=settings.relevance_loss,
        interest_shift=model.ratings["interest"].shift_for(losses / LOSS_STEPS_PER_STAR),
        qos_weight=model.ratings["qos"].weights["impairment"],
        qor_weight=model.ratings["qor"].weights["nudged_share"],
        qoe_latent=_qoe_latent(model, settings.qoe_shape),
        star_map=model.star_map(),
        position_weights=_position_weights(model, settings, slate),
        nudged_odds=model.nudged_odds if fitted else 1.0,
        watched_odds=model.watched_odds if fitted else 1.0,
        fresh_start=settings.fresh_start,
        quit_first=model.quit_first * settings.quitting,
        quit_by_qoe=_quit_by_qoe(model, settings.quit_effect) * settings.quitting,
    )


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
