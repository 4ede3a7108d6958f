"""Writes files so that a reader finds the old one or the new one, never a part."""

import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from testbed.errors import StudyError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
