"""A mixture density network (Bishop, 1994) in NumPy, so that the default model needs no torch."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from predictor.compiled import kernel
from predictor.stack.learners.mixture import log_loss
from predictor.stack.settings import Stack

COMPONENTS = 4
BATCH_SIZE = 256
WARM_UP_SHARE = 0.1


class Network:
    """Two hidden ReLU layers. All parameters lie in one flat array."""

    def __init__(self, inputs: int, width: int, parameters: np.ndarray | None = None) -> None:
        sizes = [inputs, width, width // 2, 3 * COMPONENTS]
        self._shapes = [(a + 1, b) for a, b in pairwise(sizes)]
        if parameters is None:
            parameters = np.zeros(sum(map(math.prod, self._shapes)), np.float32)
        self.parameters = parameters
        self._layers = self._as_layers(parameters)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self._activations(inputs)[-1]

    def train(
        self, inputs: np.ndarray, targets: np.ndarray, settings: Stack, rng: np.random.Generator
    ) -> Iterator[float]:
        """AdamW with a warm-up and cosine decay. Yields the training loss after each epoch."""
        self._initialise(rng)
        gradient, mean, square = np.zeros((3, len(self.parameters)), np.float32)
        gradient_layers = self._as_layers(gradient)
        # A small table gets smaller batches, or it would see too few steps to learn anything.
        batches = max(len(inputs) // BATCH_SIZE, min(len(inputs) // 16, 100), 1)
        step, steps = 0, batches * settings.epochs
        for _ in range(settings.epochs):
            total = 0.0
            for batch in np.array_split(rng.permutation(len(inputs)), batches):
                total += self._backpropagate(inputs[batch], targets[batch], gradient_layers)
                step += 1
                rate = settings.learning_rate * _schedule(step / (steps + 1))
                _adamw(self.parameters, gradient, mean, square, step, rate, settings.weight_decay)
            yield total / batches

    def _initialise(self, rng: np.random.Generator) -> None:
        for layer in self._layers:
            layer[:] = rng.uniform(-1, 1, layer.shape) / np.sqrt(len(layer))
        # Start from the base estimate, with some components waiting above it for slow cells.
        self._layers[-1] *= 0.1
        self._layers[-1][-1] = np.concatenate(
            [-np.arange(COMPONENTS), 0.15 * np.arange(COMPONENTS) ** 2, np.full(COMPONENTS, -1.5)]
        )

    def _as_layers(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of each layer's weights, with its biases as the last row."""
        parts = np.split(flat, np.cumsum([math.prod(shape) for shape in self._shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        activations = [inputs]
        for layer in self._layers:
            output = activations[-1] @ layer[:-1]
            output += layer[-1]
            if layer is not self._layers[-1]:
                np.maximum(output, 0, out=output)
            activations.append(output)
        return activations

    def _backpropagate(
        self, inputs: np.ndarray, targets: np.ndarray, gradients: list[np.ndarray]
    ) -> float:
        activations = self._activations(inputs)
        loss, signal = log_loss(activations[-1], targets)
        for depth in reversed(range(len(self._layers))):
            np.matmul(activations[depth].T, signal, out=gradients[depth][:-1])
            signal.sum(axis=0, out=gradients[depth][-1])
            if depth:
                signal = signal @ self._layers[depth][:-1].T
                signal *= activations[depth] > 0
        return loss


def _schedule(done: float) -> float:
    if done < WARM_UP_SHARE:
        return done / WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))) / 2


@kernel(fastmath=True, error_model="numpy")
def _adamw(
    parameters: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """One step, with the gradient clipped to length 1."""
    single = np.float32
    length = single(0)
    for i in range(len(gradient)):
        length += gradient[i] * gradient[i]
    clip = single(1 / max(np.sqrt(length), 1))
    size = single(rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step))
    keep = single(1 - rate * decay)
    for i in range(len(parameters)):
        # The offset keeps the averages of an idle unit from decaying into slow subnormal numbers.
        g = gradient[i] * clip + single(1e-15)
        mean[i] += single(0.1) * (g - mean[i])
        square[i] += single(0.001) * (g * g - square[i])
        parameters[i] = keep * parameters[i] - size * mean[i] / (np.sqrt(square[i]) + single(1e-8))
