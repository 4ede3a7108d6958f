"""Turns users and services into tensors: attribute slots, coordinates and text features."""

import numpy as np
import torch

from predictor.data.context import Context
from predictor.method import Task, Weights
from predictor.neural.network import Inputs
from predictor.neural.settings import Neural
from predictor.neural.text import newcomer_features, sentences, text_features

KINDS = ("user", "service")


def listed_features(task: Task, settings: Neural, source: str, random_width: int) -> Weights:
    """A feature vector for every listed user and service, and how each side's are standardised."""
    contexts = dict(zip(KINDS, (task.cells.users, task.cells.services), strict=True))
    count = sum(map(len, contexts.values()))
    if source == "text":
        texts = [text for kind, own in contexts.items() for text in sentences(own.table, kind)]
        features = text_features(texts, settings, task.progress)
    else:
        width = random_width if source == "random" else 0
        features = np.random.default_rng([task.seed, 4]).standard_normal((count, width), np.float32)
    weights = {}
    for kind, own in zip(KINDS, np.split(features, [len(task.cells.users)]), strict=True):
        centre, spread = np.zeros_like(own[0]), np.ones_like(own[0])
        if settings.standardise:
            centre, spread = own.mean(axis=0), own.std(axis=0)
            spread[spread < 1e-5] = np.inf
        weights[kind] = (own - centre) / spread
        weights[f"{kind}_standard"] = np.stack([centre, spread])
    return weights


def inputs_of(
    context: Context,
    side: int,
    fields: tuple[str, ...],
    features: Weights,
    settings: Neural | None,
    device: torch.device,
) -> Inputs:
    """With `settings`, new ids that have attributes go through the text model.

    Other new ids get the mean of the listed features.
    """
    kind = KINDS[side]
    text = features[kind][context.row]
    if (new := np.flatnonzero(context.row < 0)).size:
        text[new] = features[kind].mean(axis=0)
        texts = np.array(sentences(context.table[new], kind))
        if settings and (described := texts != f"web {kind}.").any():
            centre, spread = features[f"{kind}_standard"]
            encoded = newcomer_features(texts[described].tolist(), settings)
            text[new[described]] = (encoded - centre) / spread
    coordinates = np.nan_to_num(context.degrees / (90, 180)).astype(np.float32)
    arrays = context.slots(fields).astype(np.int64), coordinates, text
    return Inputs(*(torch.tensor(array, device=device) for array in arrays))
