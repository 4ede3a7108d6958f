"""Boosted trees that give a second opinion on a cell's median.

They fit absolute error with more weight on large values, where the networks, which fit the
likelihood of a logarithm, spend less effort than the MAE deserves.
"""

import lightgbm
import numpy as np

SHARES = np.linspace(0, 0.4, 5)
_PARAMETERS = {
    "objective": "l1",
    "learning_rate": 0.14,
    "num_leaves": 48,
    "min_data_in_leaf": 40,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


def fit_trees(
    inputs: np.ndarray, offsets: np.ndarray, base: np.ndarray, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    """Trees that estimate `offsets` from `base`, as the bytes of LightGBM's text format."""
    rows = lightgbm.Dataset(inputs, offsets, weight=np.exp((base - base.mean()) / 2))
    return as_bytes(lightgbm.train({**_PARAMETERS, "seed": rng.integers(2**31)}, rows, rounds))


def as_bytes(booster: lightgbm.Booster) -> np.ndarray:
    return np.frombuffer(booster.model_to_string().encode(), np.uint8)


class Trees:
    def __init__(self, stored: np.ndarray) -> None:
        self._booster = lightgbm.Booster(model_str=stored.tobytes().decode())

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(inputs, num_threads=1))


def best_share(medians: np.ndarray, opinions: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The trees' weight in the blend, by validation MAE. All three arguments are logarithms."""
    blends = medians + SHARES[:, None] * (opinions - medians)
    return SHARES[np.abs(np.exp(blends) - np.exp(true)).mean(axis=1).argmin()]
