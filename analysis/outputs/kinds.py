"""Kinds of result, and how an earlier one is known: by its own content, or by a receipt."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RECEIPT_FORMAT = 1
_RECEIPT = ".qosrec"
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Earlier:
    """A result that is there already.

    `files` gives the checksums that each may have, or none if they were not recorded. `marks` tell
    its source. `kind` is needed only where two kinds write the same files.
    """

    files: Mapping[str, Collection[str]]
    marks: Collection[str] = ()
    kind: str | None = None


Recogniser = Callable[[Path], Earlier | None]


@dataclass(frozen=True)
class Kind:
    """What a command writes.

    `name` reads as in "a report". `recognise` knows an earlier one by its content, and raises an
    error if it must stay. Two results have the same source if they share one of their `marks`.
    `claims` are the names that it is known to need in a folder; the first is the file that lists
    the others, if one does. A kind whose files hold no checksums of their own leaves a `receipt`.
    """

    name: str
    recognise: Recogniser = lambda path: None
    marks: Collection[str] = ()
    claims: Sequence[str] = ()
    receipt: bool = True


def by_test(is_own: Callable[[Path], bool]) -> Recogniser:
    return lambda path: Earlier({path.name: ()}) if is_own(path) else None


def by_header(columns: Sequence[str]) -> Recogniser:
    return by_test(lambda path: head_of(path).startswith(f"{','.join(columns)}\n".encode()))


def head_of(path: Path) -> bytes:
    """The start of a file, or nothing if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def json_object(path: Path) -> dict[str, Any]:
    """The object in a file, or an empty one if it holds anything else."""
    with suppress(ValueError, RecursionError):
        if head_of(path).startswith(b"{"):
            return json.loads(path.read_bytes())
    return {}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def place_marks(source: Path, out: Path) -> set[str]:
    """Marks for a source that is known by where it lies, even once both have moved together."""
    source = source.resolve()
    places = [str(source)]
    with suppress(ValueError):  # Windows has no path from one drive to another.
        places.append(os.path.relpath(source, out.resolve()))
    return {hashlib.sha256(os.fsencode(place)).hexdigest()[:16] for place in places}


def receipt_name(file_name: str = "") -> str:
    """Of one file's receipt, which lies beside it; or of a folder's, which lies inside."""
    return f".{file_name}{_RECEIPT}" if file_name else _RECEIPT


def read_receipt(path: Path) -> Earlier | None:
    """The result that a receipt lists, unless all of it has gone."""
    content = json_object(path)
    with suppress(KeyError, TypeError, AttributeError):
        files = {
            name: list(checksums)
            for name, checksums in content["files"].items()
            if _lies_within(name) and (path.parent / name).exists()
        }
        if files and content["format"] == RECEIPT_FORMAT:
            return Earlier(files, set(content["marks"]), content["kind"])
    return None


def write_receipt(path: Path, kind: Kind, files: Mapping[str, Collection[str]]) -> None:
    content = {
        "format": RECEIPT_FORMAT,
        "kind": kind.name,
        "marks": sorted(kind.marks),
        "files": {name: sorted(checksums) for name, checksums in files.items()},
    }
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _lies_within(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
