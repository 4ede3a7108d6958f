"""The long-session optimum as one linear program, which checks policy iteration."""

import numpy as np
from scipy import optimize, sparse

from recommender.errors import RecommenderError
from recommender.policies.least_misses import Optimal
from recommender.recommending import Recommender


def least_miss_ratio(recommender: Recommender, start: np.ndarray) -> float:
    """The least long-run share of misses, for fresh starts drawn from `start`.

    After Giannakas, Sermpezis and Spyropoulos (arXiv 2110.00772). With demand pi and flows
    f_ij = pi_i r_ij, minimise sum_i c_i pi_i subject to
    pi_j = (1 - a) p0_j + (a / N) sum_i f_ij, sum_j f_ij = N pi_i, f_ij <= pi_i and
    sum_j f_ij u_ij >= q Q_i pi_i.
    """
    policy, regional = recommender.policy, recommender.regional
    if not isinstance(policy, Optimal):
        raise RecommenderError("The linear program needs a recommender with the Optimal policy.")
    every_video = np.arange(regional.graph.size, dtype=np.int32)
    pool, relevance = policy.pool(regional, recommender.rules, every_video)
    size, (video, place) = len(pool), np.nonzero(pool >= 0)
    edges = np.arange(len(video))
    slots = np.minimum((pool >= 0).sum(axis=1), regional.slate)
    best = relevance[:, : regional.slate].sum(axis=1, dtype=np.float64)

    def by_video(rows: np.ndarray, values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values, (rows, edges)), shape=(size, len(edges)))

    leaving = by_video(video, np.ones(len(edges)))
    arriving = by_video(pool[video, place], policy.follow / slots[video])
    gain = by_video(video, relevance[video, place].astype(np.float64))
    equal = sparse.block_array(
        [[sparse.eye_array(size), -arriving], [sparse.diags_array(-1.0 * slots), leaving]]
    )
    at_most = sparse.block_array(
        [
            [-leaving.T, sparse.eye_array(len(edges))],
            [sparse.diags_array(policy.floor * best), -gain],
        ]
    )
    solution = optimize.linprog(
        np.concatenate([1.0 - regional.is_cached, np.zeros(len(edges))]),
        A_ub=at_most,
        b_ub=np.zeros(at_most.shape[0]),
        A_eq=equal,
        b_eq=np.concatenate([(1 - policy.follow) * start, np.zeros(size)]),
    )
    if not solution.success:
        raise RecommenderError(f"The linear program has no solution: {solution.message}")
    return float(solution.fun)
