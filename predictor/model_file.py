"""A model as one safetensors file: arrays, a JSON description and a checksum. No pickle."""

import hashlib
import json
import os
import uuid
from contextlib import ExitStack, suppress
from dataclasses import astuple
from pathlib import Path

import numpy as np
import polars as pl
import safetensors
import safetensors.numpy

from predictor import registry
from predictor.data.attributes import SCHEMA
from predictor.data.measurements import Measurements
from predictor.errors import PredictorError
from predictor.method import Epoch, Weights, prefixed, under
from predictor.model import Model

FORMAT_VERSION = 1
_HEADER_KEY = "qosrec_model"
_HEADER_LENGTH_BYTES = 8
_CELL_ARRAYS = ("user", "service", "rt", "tp")


def save_model(model: Model, path: str | Path) -> None:
    """Write the model, in place of nothing but another model.

    A reader of `path` finds the old file or the new one, never a part, even after a power cut.
    """
    path = Path(os.path.realpath(path))
    if path.exists() and not (path.is_file() and (is_model_file(path) or not path.stat().st_size)):
        raise PredictorError(f"{path} is not a QoS model, and would be lost. Write somewhere else.")
    description = {
        "name": model.name,
        "settings": model.settings.model_dump(mode="json"),
        "seed": model.seed,
        "users": model.data.users.to_dict(as_series=False),
        "services": model.data.services.to_dict(as_series=False),
        "curve": [astuple(epoch) for epoch in model.curve],
    }
    arrays = {
        "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
        "validation": model.validation,
        "validation_estimates": model.validation_estimates,
        **{name: getattr(model.data, name) for name in _CELL_ARRAYS},
        **prefixed("weights", model.weights),
    }
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = json.dumps({"version": FORMAT_VERSION, "sha256": _checksum(arrays)})
    _replace(path, safetensors.numpy.save(arrays, {_HEADER_KEY: header}))


def is_model_file(path: Path) -> bool:
    """Whether the file starts as a model does, though the rest of it may be damaged."""
    start = f'{{"__metadata__":{{"{_HEADER_KEY}"'.encode()
    with path.open("rb") as file:
        file.seek(_HEADER_LENGTH_BYTES)
        return file.read(len(start)) == start


def _replace(path: Path, content: bytes) -> None:
    """As `analysis.outputs.replacing` does, which this package may not import."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError), ExitStack() as stack:  # Windows cannot sync a folder.
        stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        os.fsync(folder)


def load_model(path: str | Path) -> Model:
    """Read a model file, refusing one that is damaged or from a newer qosrec."""
    path = Path(path)
    if not path.is_file():
        raise PredictorError(f"There is no model file at {path}.")
    try:
        return _model_from(_checked_arrays(path))
    except PredictorError as error:
        raise PredictorError(f"{path}: {error}") from error
    except (
        safetensors.SafetensorError,
        pl.exceptions.PolarsError,
        ValueError,
        KeyError,
        TypeError,
    ) as error:
        raise PredictorError(
            f"{path} is damaged or is not a qosrec model file ({error}). Train the model again."
        ) from error


def _checked_arrays(path: Path) -> Weights:
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads((file.metadata() or {})[_HEADER_KEY])
        if header["version"] > FORMAT_VERSION:
            raise PredictorError(
                f"the file has format {header['version']}, and this qosrec reads up to "
                f"{FORMAT_VERSION}. Upgrade qosrec."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if _checksum(arrays) != header["sha256"]:
        raise ValueError("its checksum does not match")
    return arrays


def _checksum(arrays: Weights) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _model_from(arrays: Weights) -> Model:
    description = json.loads(arrays["description"].tobytes())
    data = Measurements(
        pl.DataFrame(description["users"], SCHEMA),
        pl.DataFrame(description["services"], SCHEMA),
        *(arrays[name] for name in _CELL_ARRAYS),
    )
    return Model(
        description["name"],
        registry.settings_for(description["name"], description["settings"]),
        description["seed"],
        data,
        arrays["validation"],
        arrays["validation_estimates"],
        tuple(Epoch(*point) for point in description["curve"]),
        under("weights", arrays),
    )
