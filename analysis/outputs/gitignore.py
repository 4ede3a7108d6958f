"""Keeps private files out of git, by adding to a folder's .gitignore and changing nothing else."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from analysis.outputs.atomic import replacing

_NOTE = b"# Private, added by qosrec\n"


def pattern_for(name: str) -> str:
    """The pattern that matches this one file."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", name)


def ignore(folder: Path, patterns: Iterable[str]) -> None:
    path = folder / ".gitignore"
    text = path.read_bytes() if path.exists() else b""
    if lines := [line for line in map(os.fsencode, patterns) if line not in text.splitlines()]:
        start = b"\n" if text and not text.endswith(b"\n") else b""
        with path.open("ab") as file:
            file.write(start + _NOTE + b"".join(line + b"\n" for line in lines))


def stop_ignoring(folder: Path, patterns: Iterable[str]) -> None:
    """Take back those of the patterns that `ignore` added, and its note once it heads nothing."""
    path = folder / ".gitignore"
    before = path.read_bytes() if path.is_file() else b""
    unwanted = {os.fsencode(pattern) + b"\n" for pattern in patterns}
    own, *added = before.split(_NOTE)
    kept = (
        b"".join(line for line in lines.splitlines(keepends=True) if line not in unwanted)
        for lines in added
    )
    after = _NOTE.join([own, *filter(None, kept)])
    if before and not after:
        path.unlink()
    elif after != before:
        with replacing(path) as partial:
            partial.write_bytes(after)
