"""Finds the files that a researcher's code names, without running it."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from os.path import normpath
from pathlib import Path

from analysis.errors import DataError, Occupied
from analysis.outputs.places import refuse_a_studys_file
from analysis.tables import read_text
from testbed.study.folder import Study

LONGEST_NAME = 250
_READ_A_FOLDER = {"iterdir", "listdir", "scandir", "walk", "rglob", "from_pretrained"}
_SUBFOLDER = re.compile(r"(\./)?\w[\w./-]*")
_PATTERN = re.compile(r"(\./)?([\w-]+/)*[\w-]*\*[\w-]*\.\w+")


def code_file(study: Study, reference: str) -> Path:
    return tidy(study.root / reference.rpartition(":")[0])


def named_files(study: Study, reference: str, listed: list[str]) -> dict[Path, bool]:
    """Its own file, the modules that it imports from beside it, the files that a text in any of
    those names, and those `listed`. Each is marked if it is named by an absolute path."""
    main = code_file(study, reference)
    found = {main: False}
    for path in (tidy(study.root / name) for name in listed):
        found |= dict.fromkeys(files_in(path), False)
    unread = [path for path in found if path.suffix == ".py"]
    while unread:
        file = unread.pop()
        for path, is_absolute in _named_in(file, main.parent):
            if path not in found and not is_the_studys_own(path):
                found[path] = is_absolute
                unread += [path] * (path.suffix == ".py" and not is_absolute)
    return found


def tidy(path: Path) -> Path:
    """Without `..`, and with its links kept."""
    return Path(normpath(path))


def files_in(path: Path) -> list[Path]:
    inside = sorted(path.rglob("*")) if path.is_dir() else [path]
    wanted = (file for file in inside if "__pycache__" not in file.parts and not file.is_dir())
    return [file for file in wanted if not is_the_studys_own(file)]


def is_the_studys_own(path: Path) -> bool:
    """Such as its database and its keys, which no version may hold."""
    try:
        refuse_a_studys_file(path)
    except Occupied:
        return True
    return False


def _named_in(file: Path, home: Path) -> Iterator[tuple[Path, bool]]:
    # Loading the code names whatever is wrong with it.
    with suppress(OSError, DataError, SyntaxError, ValueError, RecursionError):
        nodes = list(ast.walk(ast.parse(read_text(file))))
        for node in nodes:
            yield from ((module, False) for module in _imported_by(node, file, home))
        constants = (node.value for node in nodes if isinstance(node, ast.Constant))
        texts = {text for text in constants if isinstance(text, str) and len(text) < LONGEST_NAME}
        folders = {home, file.parent}
        # A path may be put together from a folder's name and a file's.
        names = [text for text in texts if text.strip("./\\")]
        folders |= {f / name for f in folders for name in names if _is(Path.is_dir, f / name)}
        lists_folders = any(getattr(node, "attr", None) in _READ_A_FOLDER for node in nodes)
        for folder, text in product(folders, texts):
            for path in map(tidy, _meant_by(folder, text, lists_folders)):
                yield path, Path(text).is_absolute() or not path.is_relative_to(home.parent)


def _meant_by(folder: Path, text: str, lists_folders: bool) -> list[Path]:
    """A pattern or a listing that found nothing in the copy would fail without a word."""
    if _is(Path.is_file, folder / text):
        return [folder / text]
    if _PATTERN.fullmatch(text):
        return [path for path in folder.glob(text) if path.is_file()]
    if lists_folders and _SUBFOLDER.fullmatch(text) and _is(Path.is_dir, folder / text):
        return files_in(folder / text)
    return []


def _is(test: Callable[[Path], bool], path: Path) -> bool:
    with suppress(OSError, ValueError):
        return test(path)
    return False


def _imported_by(node: ast.AST, file: Path, home: Path) -> Iterator[Path]:
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        home = file.parents[min(node.level, len(file.parents)) - 1] if node.level else home
    else:
        return
    for name in names:
        place = home
        for part in ["", *filter(None, name.split("."))]:
            place /= part
            modules = [place.with_name(f"{part}.py")] * bool(part) + [place / "__init__.py"]
            yield from filter(Path.is_file, modules)
