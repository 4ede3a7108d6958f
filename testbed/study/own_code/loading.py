"""Runs a researcher's code from a folder, without putting that folder on sys.path."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from analysis.tables import read_text
from recommender.errors import RecommenderError, blame
from testbed.errors import StudyError

RESERVED = {"recommender", "predictor", "analysis", "testbed", *sys.stdlib_module_names}
# The working directory and sys.modules belong to the whole process.
_ONE_AT_A_TIME = threading.RLock()


class _FromSource(SourceFileLoader):
    """Python's own cache would miss an edit that keeps the file's size and its second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(read_text(Path(self.path)), self.path, "exec")


class LoadedCode:
    """The function or class `name` in `file`, which lies somewhere under `root`.

    While it runs, its folder is the working directory, and the modules there can be imported.
    Afterwards they are hidden again, so two versions of one module never meet.
    """

    def __init__(self, root: Path, file: str, name: str) -> None:
        self.root, self.file, self.name = root, root / file, name
        self.modules: dict[str, ModuleType] = {}
        self.imported: list[str] = []
        self._depth = 0

    @cached_property
    def target(self) -> Any:
        shown, stem = self.file.name, self.file.stem
        # Under its own name, pickles of its classes load and the files beside it can import it.
        own = stem if stem.isidentifier() and not _is_taken(stem) else "qosrec_own_code"
        spec = spec_from_file_location(own, self.file, loader=_FromSource(own, str(self.file)))
        assert spec
        assert spec.loader
        with self.running():
            module = sys.modules[own] = module_from_spec(spec)
            self.imported.append(own)
            try:
                spec.loader.exec_module(module)
            except (Exception, SystemExit) as error:
                problem = f"{shown} could not be loaded: {blame(error, self.file.parent)}"
                raise RecommenderError(problem) from error
        if not callable(found := getattr(module, self.name, None)):
            raise StudyError(f"{shown} defines no function or class named {self.name}.")
        return found

    def instance(self) -> Any:
        make = self.target
        with self.running():
            try:
                return make()
            except (Exception, SystemExit) as error:
                problem = f"{self.name}() failed: {blame(error, self.file.parent)}"
                raise RecommenderError(problem) from error

    @contextmanager
    def running(self) -> Iterator[None]:
        with _ONE_AT_A_TIME, chdir(self.file.parent):
            self._depth += 1
            if self._depth == 1:
                hidden = {name: sys.modules[name] for name in self.modules if name in sys.modules}
                sys.modules.update(self.modules)
                sys.meta_path.insert(0, self)
            try:
                yield
            except RecommenderError as error:
                raise self._explained(error) from error.__cause__
            finally:
                self._depth -= 1
                if self._depth == 0:
                    sys.meta_path.remove(self)
                    names = (name for name in self.imported if name in sys.modules)
                    self.modules = {name: sys.modules.pop(name) for name in names}
                    sys.modules.update(hidden)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.imported and (path or name in RESERVED):
            return None
        spec = PathFinder.find_spec(name, list(path or [str(self.file.parent)]))
        # A folder with no Python in it is data, and must not hide a package of the same name.
        if not spec or not (spec.origin or any((self.file.parent / name).glob("*.py")) or path):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FromSource(name, spec.loader.path)
        self.imported.append(name)
        return spec

    def _explained(self, error: RecommenderError) -> Exception:
        text, cause = str(error).replace(f"{self.file.parent}{os.sep}", ""), error.__cause__
        if isinstance(cause, FileNotFoundError):
            text += ". If the file exists, list it in the `files` setting beside your code's."
        elif isinstance(cause, ImportError | AttributeError) and (taken := self._taken_names()):
            text += f". {taken[0]}.py cannot be imported, since that name is taken. Rename it."
        return StudyError(text)

    def _taken_names(self) -> list[str]:
        beside = (file.stem for file in self.file.parent.glob("*.py") if file != self.file)
        return sorted(RESERVED.intersection(beside))


def _is_taken(name: str) -> bool:
    return name in RESERVED or name in sys.modules
