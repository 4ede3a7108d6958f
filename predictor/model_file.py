"""A model as one safetensors file: arrays, a JSON description and a checksum. No pickle."""

import hashlib
import json
import uuid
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
_CELL_ARRAYS = ("user", "service", "rt", "tp")


def save_model(model: Model, path: str | Path) -> None:
    """Write the model. A reader of `path` finds the old file or the new one, never a part."""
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
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        partial.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: header}))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
