"""Notices the files that a researcher's code opens."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from testbed.study.own_code.loading import LoadedCode

COPY_PREFIX = "qosrec-code-"
_SYSTEM = (sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", "/usr")


@dataclass
class Opened:
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)

    @property
    def inputs(self) -> set[Path]:
        return {path for path in self.read - self.written if path.is_file()}

    @property
    def lasting(self) -> set[Path]:
        """The inputs, without those in a bundle's copy."""
        return {path for path in self.inputs if COPY_PREFIX not in str(path)}


_WATCHERS: ContextVar[tuple[Opened, ...]] = ContextVar("watchers", default=())


@contextmanager
def watching() -> Iterator[Opened]:
    """Files that compiled libraries open by themselves go unnoticed."""
    _listen()
    token = _WATCHERS.set((*_WATCHERS.get(), opened := Opened()))
    try:
        yield opened
    finally:
        _WATCHERS.reset(token)


@cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _WATCHERS.get() or isinstance(arguments[0], int):
        return
    code = next((finder for finder in sys.meta_path if isinstance(finder, LoadedCode)), None)
    if code and _was_asked_for(code, sys._getframe()):
        path = Path(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100 (keeps links)
        system = (folder for folder in _SYSTEM if not code.file.is_relative_to(folder))
        if not any(map(path.is_relative_to, system)):
            for opened in _WATCHERS.get():
                is_write = arguments[2] & (os.O_WRONLY | os.O_RDWR)
                (opened.written if is_write else opened.read).add(path)


def _was_asked_for(code: LoadedCode, frame: FrameType | None) -> bool:
    """By the researcher's own lines, and not by a library as it is imported or compiles."""
    own = {getattr(sys.modules.get(name), "__file__", None) for name in code.imported}
    while frame and frame.f_code.co_filename not in own:
        if frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen", "numba")):
            return False
        frame = frame.f_back
    return frame is not None
