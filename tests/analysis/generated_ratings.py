"""Ratings whose qoe follows a known rule, to measure how often the report finds the min in them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from analysis import About, Dataset
from tests.analysis.generated import STEPS, stars

# Each takes 1 star to 1 and 5 stars to 5.
SHAPES = {
    "linear": lambda x: x,
    "concave": lambda x: 1 + 4 * np.log(x) / np.log(5),
    "convex": lambda x: 1 + (x * x - 1) / 6,
}
# Each has mean 0 and variance 1.
NOISES = {
    "normal": lambda random, n: random.normal(size=n),
    "logistic": lambda random, n: random.logistic(0, 3**0.5 / np.pi, n),
    "uniform": lambda random, n: random.uniform(-(3**0.5), 3**0.5, n),
    "heavy": lambda random, n: random.standard_t(3, n) / 3**0.5,
    "skewed": lambda random, n: random.exponential(size=n) - 1,
}


@dataclass(frozen=True)
class Raters:
    """qoe is the mean of a shape of qos and of interest, with `min_share` of it given to their min.

    `inputs` is independent, correlated, or skewed as in the paper's logs. `cuts` turn the score
    into stars: the default rounds and clips it. `unequal_noise` makes it larger at low qos, and
    `own_weights` gives each person their own balance of qos against interest.
    """

    shape: str = "linear"
    noise: str = "normal"
    noise_sd: float = 0.6
    inputs: str = "independent"
    person_sd: float = 0.0
    cuts: tuple[float, ...] = (1.5, 2.5, 3.5, 4.5)
    min_share: float = 0.0
    unequal_noise: bool = False
    own_weights: bool = False
    random_answers: float = 0.0
    straightliners: float = 0.0

    def dataset(self, people, seed):
        random = np.random.default_rng(seed)
        who = np.repeat(np.arange(people), STEPS)
        n, leniency = len(who), random.normal(size=people)[who]
        qos, interest = self._inputs(random, leniency)
        weight = random.random(people)[who] if self.own_weights else 0.5
        added = weight * SHAPES[self.shape](qos) + (1 - weight) * SHAPES[self.shape](interest)
        score = (1 - self.min_share) * added + self.min_share * np.minimum(qos, interest)
        noise_sd = self.noise_sd * ((1.9 - 0.3 * qos) if self.unequal_noise else 1)
        score += self.person_sd * leniency + noise_sd * NOISES[self.noise](random, n)
        qoe = 1 + np.digitize(score, self.cuts)
        qoe = np.where(random.random(n) < self.random_answers, random.integers(1, 6, n), qoe)
        same = (random.integers(1, 6, people) * (random.random(people) < self.straightliners))[who]
        ratings = {"qos": qos, "interest": interest, "qoe": qoe}
        views = pl.DataFrame(
            {name: np.where(same > 0, same, given) for name, given in ratings.items()}
        ).with_columns(session_id=who, step=np.arange(n) % STEPS + 1, arm=pl.lit("all"))
        return Dataset.from_frames(About("Generated ratings", "imported"), views=views)

    def _inputs(self, random, leniency):
        n = len(leniency)
        if self.inputs == "independent":
            return random.integers(1, 6, (2, n))
        if self.inputs == "correlated":
            means = 3.2 + 0.8 * random.normal(size=n)
        else:
            means = np.stack([np.where(random.random(n) < 0.6, 4.5, 1.8), np.full(n, 3.7)])
        return stars(means + 0.7 * leniency + random.normal(0, 0.9, (2, n)))
