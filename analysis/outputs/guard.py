"""The guard that every result passes.

It refuses before the work starts. The work writes into a hidden folder, and only once that is
whole and on disk does it take the place of the earlier result, of which nothing stays.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from analysis.errors import Occupied
from analysis.outputs import gitignore, places
from analysis.outputs.kinds import (
    Earlier,
    Kind,
    checksum,
    read_receipt,
    receipt_name,
    write_receipt,
)
from analysis.outputs.staging import naming_a_full_disk, publish, staged

Inputs = Sequence[Path | None]
# The files that may go, each with its size and time when it was checked.
Replaceable = dict[str, tuple[int, int]]


@contextmanager
def result_file(
    out: str | Path, kind: Kind, inputs: Inputs = (), private: bool = False
) -> Iterator[Path]:
    """Yield a path to write, in a scratch folder. It becomes `out` if the block ends well."""
    out = _resolved(out)
    places.refuse_an_input(out, inputs)
    if out.exists() and not out.is_file():
        raise Occupied(out, f"is not a file, and {kind.name} is one", movable=False)
    folder, receipt = out.parent, receipt_name(out.name)
    with naming_a_full_disk(out), staged(folder, out.name) as staging:
        earlier = read_receipt(folder / receipt)
        if not earlier and out.is_file():
            earlier = kind.recognise(out)
        replaceable = _replaceable(out, folder, kind, earlier, [out.name])
        yield staging / out.name
        _check_again(folder, kind, replaceable, [out.name])
        if kind.receipt:
            # The old checksum stays good, since a crash may come between the two renames.
            both = {checksum(path) for path in (staging / out.name, out) if path.exists()}
            write_receipt(staging / receipt, kind, {out.name: both})
        else:
            (folder / receipt).unlink(missing_ok=True)
        if private and places.may_reach_git(folder):
            gitignore.ignore(folder, [gitignore.pattern_for(out.name)])
        publish(staging, folder, [*[receipt] * kind.receipt, out.name], [], private)


@contextmanager
def result_folder(
    out: str | Path, kind: Kind, inputs: Inputs = (), private: bool = False
) -> Iterator[Path]:
    """Yield a folder to fill, whose files move into `out` if the block ends well.

    A file in `out` that is no part of either result stays as it is.
    """
    out = _resolved(out)
    _refuse_a_file(out, kind)
    with naming_a_full_disk(out), staged(out, "result", private) as staging:
        replaceable = check_folder(out, kind, inputs)
        yield staging
        files = (path for path in staging.rglob("*") if path.is_file())
        names = sorted(path.relative_to(staging).as_posix() for path in files)
        _check_again(out, kind, replaceable, names)
        if private:
            gitignore.ignore(out, map(gitignore.pattern_for, names))
        # Old files go first, and then the file that lists the new ones comes. So a crash never
        # mixes two results, nor leaves a file that the next run would take for a stranger's.
        first = kind.claims[:1]
        old = sorted(replaceable, key=lambda name: name in first)
        new = sorted(names, key=lambda name: name not in first)
        if kind.receipt:
            receipt = receipt_name()
            write_receipt(staging / receipt, kind, {n: [checksum(staging / n)] for n in names})
            old, new = [*old, receipt], [receipt, *new]
        publish(staging, out, new, old, private)
        open_again = set(replaceable) - set(names) if private else replaceable
        gitignore.stop_ignoring(out, map(gitignore.pattern_for, open_again))


def check_folder(out: str | Path, kind: Kind, inputs: Inputs = ()) -> Replaceable:
    """Refuse now if `result_folder` would, and otherwise say what it would replace."""
    out = _resolved(out)
    _refuse_a_file(out, kind)
    if not (out / places.STUDY_FILE).is_file():
        places.refuse_an_input(out, inputs)
    earlier = (read_receipt(out / receipt_name()) if kind.receipt else None) or kind.recognise(out)
    if not earlier:
        places.refuse_to_join_another(out, kind)
    for name in (*kind.claims, *(earlier.files if earlier else ())):
        places.refuse_an_input(out / name, inputs)
    return _replaceable(out, out, kind, earlier, kind.claims)


def _resolved(out: str | Path) -> Path:
    """A link stands for what it points at."""
    path = Path(os.path.realpath(out))
    places.refuse_a_studys_file(path)
    return path


def _refuse_a_file(out: Path, kind: Kind) -> None:
    if out.exists() and not out.is_dir():
        raise Occupied(out, f"is a file, and {kind.name} needs a folder", movable=False)


def _replaceable(
    out: Path, folder: Path, kind: Kind, earlier: Earlier | None, claims: Sequence[str]
) -> Replaceable:
    earlier = earlier or Earlier({})
    if earlier.kind not in (None, kind.name):
        raise Occupied(out, f"holds {earlier.kind}, which {kind.name} may not replace")
    if earlier.marks and kind.marks and set(earlier.marks).isdisjoint(kind.marks):
        raise Occupied(out, f"holds {kind.name} of another study, or of other data")
    replaceable = {}
    for name, checksums in earlier.files.items():
        if (path := folder / name).is_file():
            replaceable[name] = _stamp(path)
            if checksums and not _is_empty(path) and checksum(path) not in checksums:
                raise Occupied(path, "has been changed since qosrec wrote it")
    _refuse_strangers(folder, kind, [name for name in claims if name not in replaceable])
    return replaceable


def _check_again(folder: Path, kind: Kind, replaceable: Replaceable, names: list[str]) -> None:
    """The work may have taken hours, and only now are all its names known."""
    for name, stamp in replaceable.items():
        if (path := folder / name).exists() and _stamp(path) != stamp:
            raise Occupied(path, "was changed while the command ran")
    _refuse_strangers(folder, kind, [name for name in names if name not in replaceable])


def _refuse_strangers(folder: Path, kind: Kind, names: list[str]) -> None:
    for name in names:
        path = folder / name
        if os.path.lexists(path) and not _is_empty(path):
            raise Occupied(path, f"was not written by qosrec as {kind.name}, and would be lost")
        _refuse_a_file(path.parent, kind)


def _is_empty(path: Path) -> bool:
    """Such a file, as mktemp makes, has nothing to lose."""
    return path.is_file() and not path.stat().st_size


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
