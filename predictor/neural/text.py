"""Language-model features of users and services (llmQoS, section III-A)."""

import hashlib
import json
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy
import torch
from filelock import FileLock

from predictor.errors import PredictorError
from predictor.method import Progress
from predictor.neural.network import device_for
from predictor.neural.settings import Neural

BATCH_SIZE = 32
LONGEST_SENTENCE_TOKENS = 256
# A tokenizer cannot be used by two threads at once.
_IN_USE = threading.Lock()
_CLAUSES = {
    "url": "at url",
    "provider": "hosted by",
    "region": "located in",
    "autonomous_system": "in autonomous system",
}


def sentences(table: pl.DataFrame, kind: str) -> list[str]:
    """The paper's sentence for each user or service. A missing attribute leaves out its clause."""
    clauses = [pl.lit(f"{words} ") + pl.col(name) for name, words in _CLAUSES.items()]
    sentence = pl.concat_str(pl.lit(f"web {kind}"), *clauses, separator=", ", ignore_nulls=True)
    return table.select(sentence + ".").to_series().to_list()


def cache_folder() -> Path:
    if chosen := os.environ.get("QOSREC_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qosrec"


def text_features(
    texts: list[str], settings: Neural, progress: Progress = lambda done, total: None
) -> np.ndarray:
    """One vector for each text, from a hub model or a model folder, cached on disk."""
    distinct, place = np.unique(np.array(texts, object), return_inverse=True)
    key = json.dumps([_identity(settings.text_model), settings.precision, distinct.tolist()])
    path = cache_folder() / "text" / f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            pooled = safetensors.numpy.load_file(path)
        except (FileNotFoundError, safetensors.SafetensorError):
            pooled = _encode(distinct.tolist(), _load(settings), settings, progress)
            safetensors.numpy.save_file(pooled, path)
    return pooled[settings.pooling][place]


def newcomer_features(texts: list[str], settings: Neural) -> np.ndarray:
    """The same vectors at prediction time: the model stays loaded, and nothing is written."""
    with _IN_USE:
        pooled = _encode(texts, _kept_loaded(settings), settings, lambda done, total: None)
    return pooled[settings.pooling]


def _identity(model: str) -> object:
    """A hub model's name, or the state of a folder, so that edited weights miss the cache."""
    folder = Path(model)
    if not folder.is_dir():
        return model
    files = sorted(file for file in folder.resolve().iterdir() if file.is_file())
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _load(settings: Neural) -> tuple[Any, Any, bool]:
    """The tokenizer, the model, and whether it is causal."""
    import transformers

    name = settings.text_model
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name,
            dtype=torch.float32 if settings.precision == "float32" else "auto",
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise PredictorError(f"The text model '{name}' cannot be loaded: {cause}") from error
    # With padding on the right, real tokens keep their positions, whatever shares their batch.
    tokenizer.padding_side = "right"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = model.to(device_for(settings)).eval()
    if model.config.is_encoder_decoder:
        return tokenizer, model.get_encoder(), False
    return tokenizer, model, type(model.config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING


_kept_loaded = lru_cache(maxsize=1)(_load)


@torch.inference_mode()
def _encode(
    texts: list[str], loaded: tuple[Any, Any, bool], settings: Neural, progress: Progress
) -> dict[str, np.ndarray]:
    """Every pooling at once, since the pass through the model is the whole cost.

    'auto' is the paper's rule: the last real token of a causal model, the first of any other.
    """
    tokenizer, model, causal = loaded
    limit = {"truncation": True, "max_length": LONGEST_SENTENCE_TOKENS}
    by_length = np.argsort([len(ids) for ids in tokenizer(texts, **limit)["input_ids"]])
    parts: dict[str, list[torch.Tensor]] = {"first": [], "last": [], "mean": []}
    for start in range(0, len(texts), BATCH_SIZE):
        batch = [texts[index] for index in by_length[start : start + BATCH_SIZE]]
        tokens = tokenizer(batch, padding=True, return_tensors="pt", **limit).to(model.device)
        mask = tokens["attention_mask"]
        with torch.autocast(model.device.type, torch.bfloat16, settings.precision == "bfloat16"):
            output = model(input_ids=tokens["input_ids"], attention_mask=mask)
        states, mask = output.last_hidden_state.float().cpu(), mask.cpu()
        lengths = mask.sum(1)
        parts["first"].append(states[:, 0].clone())
        parts["last"].append(states[torch.arange(len(batch)), lengths - 1])
        parts["mean"].append((states * mask[..., None]).sum(1) / lengths[:, None])
        progress(start + len(batch), len(texts))
    back = np.argsort(by_length)
    pooled = {pooling: torch.cat(vectors).numpy()[back] for pooling, vectors in parts.items()}
    return {**pooled, "auto": pooled["last" if causal else "first"]}
