"""Mixtures of logistic distributions, one mixture a row."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from predictor.compiled import kernel

LOG_SCALE_LIMITS = (-5, 2)


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def from_outputs(cls, outputs: np.ndarray, base: np.ndarray) -> "Mixture":
        """From a network's logits, offsets from `base`, and log scales."""
        logits, offsets, log_scales = np.split(outputs, 3, axis=1)
        scales = np.exp(log_scales.clip(*LOG_SCALE_LIMITS))
        return cls(softmax(logits, axis=1), base[:, None] + offsets, scales)

    @classmethod
    def average(cls, members: list["Mixture"]) -> "Mixture":
        return cls(
            np.hstack([member.shares for member in members]) / len(members),
            np.hstack([member.centres for member in members]),
            np.hstack([member.scales for member in members]),
        )

    def select(self, rows: np.ndarray) -> "Mixture":
        return Mixture(self.shares[rows], self.centres[rows], self.scales[rows])

    def cdf(self, values: np.ndarray) -> np.ndarray:
        return (self.shares * expit((values[:, None] - self.centres) / self.scales)).sum(axis=1)

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """A column for each level. `levels` is one row, or a row for each mixture."""
        levels = np.broadcast_to(levels, (len(self.shares), levels.shape[-1]))
        return _quantiles(self.shares, self.centres, self.scales, levels.astype(np.float32))


@kernel(fastmath=True)
def log_loss(outputs: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean negative log-likelihood of `targets`, and its gradient in a network's outputs."""
    rows, parts = len(outputs), outputs.shape[1] // 3
    gradient = np.empty_like(outputs)
    prior, joint = np.empty(parts), np.empty(parts)
    loss = 0.0
    for row in range(rows):
        logits, out = outputs[row, :parts], gradient[row]
        largest = logits.max()
        for k in range(parts):
            raw = outputs[row, 2 * parts + k]
            log_scale = min(max(raw, LOG_SCALE_LIMITS[0]), LOG_SCALE_LIMITS[1])
            sharpness = np.exp(-log_scale)
            z = min(max((targets[row] - outputs[row, parts + k]) * sharpness, -300), 300)
            tail = np.exp(-abs(z))
            slope = np.sign(z) * (1 - tail) / (1 + tail)
            prior[k] = np.exp(max(logits[k] - largest, -60))
            joint[k] = prior[k] * sharpness * tail / (1 + tail) ** 2
            out[parts + k] = -slope * sharpness
            out[2 * parts + k] = 1 - z * slope
            if (raw - log_scale) * out[2 * parts + k] < 0:
                out[2 * parts + k] = 0
        prior_sum, joint_sum = prior.sum(), joint.sum()
        loss -= np.log(joint_sum / prior_sum)
        for k in range(parts):
            # The floor keeps subnormal numbers, which are slow, out of the matrix products.
            posterior = joint[k] / joint_sum + 1e-12
            out[k] = (prior[k] / prior_sum - posterior) / rows
            out[parts + k] *= posterior / rows
            out[2 * parts + k] *= posterior / rows
    return loss / rows, gradient


@kernel(fastmath=True)
def _quantiles(
    shares: np.ndarray, centres: np.ndarray, scales: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Newton's method on the distribution function, kept inside a shrinking bracket."""
    result = np.empty(levels.shape, np.float32)
    for row in range(len(levels)):
        main = shares[row].argmax()
        for column in range(levels.shape[1]):
            level = min(max(levels[row, column], 1e-4), 1 - 1e-4)
            x = centres[row, main] + scales[row, main] * np.log(level / (1 - level))
            low, high = x - 30, x + 30
            for attempt in range(60):
                gap, density = -level, 1e-12
                for k in range(shares.shape[1]):
                    z = np.float32((centres[row, k] - x) / scales[row, k])
                    below = 1 / (1 + np.exp(min(max(z, np.float32(-30)), np.float32(30))))
                    gap += shares[row, k] * below
                    density += shares[row, k] * below * (1 - below) / scales[row, k]
                low, high = (x, high) if gap < 0 else (low, x)
                step = min(max(gap / density, -1), 1)
                if abs(step) < 2e-4:
                    x -= step
                    break
                # Between two peaks Newton can go round in circles, so late steps halve in turn.
                trusted = low < x - step < high and (attempt < 8 or attempt % 2)
                x = x - step if trusted else (low + high) / 2
            result[row, column] = x
    return result
