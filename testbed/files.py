"""The study's own JSON and array files. A reader finds the old one or the new one, never a part."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from analysis.outputs import replacing
from testbed.errors import StudyError

__all__ = ["read_arrays", "replacing", "write_arrays", "write_bytes", "write_json"]


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    with replacing(path) as partial:
        text = json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)
        partial.write_text(text + "\n", encoding="utf-8")


def write_arrays(path: Path, header: Any, arrays: Mapping[str, Any]) -> None:
    """Write named arrays and a JSON header as one .npz file, which holds no pickle."""
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_arrays(path: Path, only: tuple[str, ...] = ("",)) -> tuple[Any, dict[str, np.ndarray]]:
    """The header, and the arrays whose names start with one of `only`."""
    try:
        with np.load(path) as file:
            arrays = {name: file[name] for name in file if name.startswith(only)}
            arrays.pop("header", None)
            return json.loads(file["header"].tobytes()), arrays
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
        raise StudyError(f"{path} is damaged ({error}).") from error
