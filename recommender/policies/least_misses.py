"""Policies that minimise cache misses under a floor on relevance.

After Giannakas, Sermpezis and Spyropoulos (arXiv 2110.00772). r_ij is the chance that j is listed
after i. Each row has N slots and must keep sum_j r_ij u_ij >= floor * Q_i, where u is relevance
and Q_i is that of the best N. Both policies plan for uniform clicks.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from recommender.batch.slates import Candidates, SlateRules
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import Search, most_relevant
from recommender.compiled import inlined, kernel
from recommender.policies.policy import Policy, depth_option, option, width_option

TOLERANCE = 1e-9
MAX_ITERATIONS = 100


class Shares(NamedTuple):
    """Rows of videos with r_ij. At most two shares of a row are fractions, and they add up to 1.
    Videos with no share follow, to stand in for excluded ones."""

    video: np.ndarray
    relevance: np.ndarray
    share: np.ndarray

    def as_lottery(self) -> Candidates:
        """Two rows for each: one without its first fraction, and one without its second."""
        video, relevance, share = self
        is_fraction = (share > 0) & (share < 1)
        place = is_fraction.cumsum(axis=1) * is_fraction
        dropped = np.stack([place == 1, place == 2], axis=1).reshape(-1, video.shape[1])
        order = np.argsort(dropped, axis=1, kind="stable")
        videos = np.where(dropped, -1, video.repeat(2, axis=0))
        kept = (np.take_along_axis(table, order, 1) for table in (videos, relevance.repeat(2, 0)))
        return Candidates(*kept, chance=(share * (place == 1)).sum(axis=1))  # type: ignore[misc]


@dataclass(frozen=True)
class Myopic(Policy):
    """Minimise the misses of the next click, sum_j r_ij c_j."""

    floor: float = option(0.8, "The share of the best slate's relevance to keep.", ge=0, le=1)
    depth: int = depth_option(1)
    width: int = width_option()

    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        return self.shares(regional, rules, after).as_lottery()

    def shares(self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray) -> Shares:
        pool = self.pool(regional, rules, after)
        return self._best_response(rules, pool, 1.0 - regional.is_cached)

    def pool(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The edges to choose among, with their relevance, in falling relevance."""
        search, more_cached = (
            self.search(regional),
            (rules.size + rules.excluded) * (self.depth > 1),
        )
        return most_relevant(
            regional.filled, search, after, regional.is_cached, search.width, more_cached
        )

    def search(self, regional: RegionalCatalog) -> Search:
        return regional.search(self.depth, max(self.width, regional.slate))

    def table_width(self, regional: RegionalCatalog, rules: SlateRules) -> int:
        return max(2 * self._columns(rules), self.width)

    def _columns(self, rules: SlateRules) -> int:
        wanted = rules.size + rules.excluded + 1
        return wanted if self.depth > 1 else min(wanted, max(self.width, rules.size))

    def _best_response(
        self, rules: SlateRules, pool: tuple[np.ndarray, np.ndarray], cost: np.ndarray
    ) -> Shares:
        return Shares(*_cheapest_rows(*pool, cost, rules.size, self.floor, self._columns(rules)))


@dataclass(frozen=True)
class Optimal(Myopic):
    """Minimise the misses of a long session, in which each slate is followed with chance `follow`.

    Policy iteration: solve V = c + (follow / N) R V, then the myopic problem with V as the cost.
    """

    is_local: ClassVar[bool] = False
    follow: float = option(0.8, "The chance of following a slate to plan for.", ge=0, le=0.99)

    def shares(self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray) -> Shares:
        pool = self.pool(regional, rules, after)
        value = miss = 1.0 - regional.is_cached
        for _ in range(MAX_ITERATIONS):
            rows = self._best_response(rules, pool, value)
            previous, value = value, expected_misses(rows, after, miss, self.follow, value)
            if np.abs(value - previous).max() < 100 * TOLERANCE:
                break
        return rows


@kernel
def expected_misses(
    rows: Shares, after: np.ndarray, miss: np.ndarray, follow: float, guess: np.ndarray
) -> np.ndarray:
    """V: the misses from each video until the viewer starts afresh, by Gauss-Seidel sweeps."""
    value = guess.copy()
    change = 1.0
    while change > TOLERANCE * (1 - follow):
        change = 0.0
        for row, video in enumerate(after):
            ahead, slots = 0.0, 0.0
            for column in range(rows.video.shape[1]):
                if rows.share[row, column] > 0:
                    ahead += rows.share[row, column] * value[rows.video[row, column]]
                    slots += rows.share[row, column]
            updated = miss[video] + (follow * ahead / slots if slots else 0.0)
            change = max(change, abs(updated - value[video]))
            value[video] = updated
    return value


@kernel
def _cheapest_rows(
    pool: np.ndarray,
    relevance: np.ndarray,
    cost: np.ndarray,
    slate: int,
    floor: float,
    columns: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    videos = np.full((len(pool), columns), -1, np.int32)
    kept_relevance = np.zeros(videos.shape, np.float32)
    kept_share = np.zeros(videos.shape, np.float32)
    for video in range(len(pool)):
        count = (pool[video] >= 0).sum()
        slots = min(slate, count)
        gain = relevance[video, :count].astype(np.float64)
        target = floor * gain[:slots].sum()
        price = cost[pool[video, :count]]
        # The pool is in falling relevance, so a stable sort breaks ties in cost by relevance.
        order = np.argsort(price, kind="mergesort")
        share = np.zeros(count)
        share[order[:slots]] = 1
        _raise_to_floor(share, gain, price, target)
        listed = order[share[order] > 0]
        # Stand-ins for a watched video, none of which pulls the slate below its floor.
        stand_ins = order[(share[order] == 0) & (gain[order] * slots >= target)]
        row = np.concatenate((listed, stand_ins))[:columns]
        videos[video, : len(row)] = pool[video][row]
        kept_relevance[video, : len(row)] = gain[row]
        kept_share[video, : len(row)] = share[row]
    return videos, kept_relevance, kept_share


@inlined
def _raise_to_floor(share: np.ndarray, gain: np.ndarray, price: np.ndarray, target: float) -> None:
    """The parametric simplex method: make the swap that buys relevance most cheaply, until the
    floor is met. Only the last swap is partial, so at most two shares are fractions."""
    missing = target
    for index in range(len(share)):
        missing -= share[index] * gain[index]
    while missing > TOLERANCE:
        cheapest, leaves, enters = np.inf, -1, -1
        for listed in range(len(share)):
            if share[listed] == 1:
                for other in range(listed):
                    if share[other] == 0 and gain[other] > gain[listed]:
                        rate = (price[other] - price[listed]) / (gain[other] - gain[listed])
                        if rate < cheapest:
                            cheapest, leaves, enters = rate, listed, other
        if leaves < 0:
            return
        part = min(1.0, missing / (gain[enters] - gain[leaves]))
        # Rounded to what float32 holds exactly, so that the two shares add up to one slot.
        part = np.ceil(part * 2.0**23 - 1e-3) / 2.0**23
        share[enters], share[leaves] = part, 1 - part
        missing = missing - (gain[enters] - gain[leaves]) if part == 1 else 0.0
