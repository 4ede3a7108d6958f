"""Policies that minimise cache misses under a floor on relevance.

After Giannakas, Sermpezis and Spyropoulos (arXiv 2110.00772). r_ij is the chance that j is listed
after i. Each row has N slots and must keep sum_j r_ij u_ij >= floor * Q_i, where u is relevance
and Q_i is that of the best N. Both policies plan for uniform clicks.
"""

from dataclasses import dataclass

import numpy as np

from recommender.compiled import inlined, kernel
from recommender.policies.candidates import Candidates, Situation
from recommender.policies.search import most_relevant, new_search

TOLERANCE = 1e-9
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Myopic:
    """Minimise the misses of the next click, sum_j r_ij c_j."""

    floor: float = 0.8
    depth: int = 1
    width: int = 50

    def pool(self, situation: Situation) -> tuple[np.ndarray, np.ndarray]:
        """The edges to choose among, with their relevance, in falling relevance."""
        search = new_search(situation.filled, self.depth, max(self.width, situation.slate))
        more_cached = situation.slate + situation.spare if self.depth > 1 else 0
        return most_relevant(situation.filled, search, situation.cached, search.width, more_cached)

    def candidates(self, situation: Situation) -> Candidates:
        return self._best_response(situation, self.pool(situation), 1.0 - situation.cached)

    def _best_response(
        self, situation: Situation, pool: tuple[np.ndarray, np.ndarray], cost: np.ndarray
    ) -> Candidates:
        columns = situation.slate + max(situation.spare, 1)
        return Candidates(*_cheapest_rows(*pool, cost, situation.slate, self.floor, columns))


@dataclass(frozen=True)
class Optimal(Myopic):
    """Minimise the misses of a long session, in which each slate is followed with chance `follow`.

    Policy iteration: solve V = c + (follow / N) R V, then the myopic problem with V as the cost.
    """

    follow: float = 0.8

    def candidates(self, situation: Situation) -> Candidates:
        pool = self.pool(situation)
        miss = 1.0 - situation.cached
        value = miss
        for _ in range(MAX_ITERATIONS):
            rows = self._best_response(situation, pool, value)
            previous, value = value, expected_misses(rows, miss, self.follow, value)
            if np.abs(value - previous).max() < 100 * TOLERANCE:
                break
        return rows


@kernel
def expected_misses(
    rows: Candidates, miss: np.ndarray, follow: float, guess: np.ndarray
) -> np.ndarray:
    """V: the misses from each video until the viewer starts afresh, by Gauss-Seidel sweeps."""
    value = guess.copy()
    change = 1.0
    while change > TOLERANCE * (1 - follow):
        change = 0.0
        for video in range(len(miss)):
            ahead, slots = 0.0, 0.0
            for column in range(rows.video.shape[1]):
                if rows.share[video, column] > 0:
                    ahead += rows.share[video, column] * value[rows.video[video, column]]
                    slots += rows.share[video, column]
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
