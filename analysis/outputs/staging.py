"""The hidden folder in which a result is made, and its move into place."""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from analysis.errors import Occupied
from analysis.outputs.atomic import PRIVATE_FILE, PRIVATE_FOLDER, sync_file, sync_folder

HIDDEN_PREFIX = ".partial-"
# Polars, XlsxWriter and SQLite each raise their own error, and keep only the system's words.
_NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "disk is full")


@contextmanager
def staged(folder: Path, name: str, private: bool = False) -> Iterator[Path]:
    """A folder inside `folder` that one run at a time can have. A failed run leaves no trace.

    Its parent is scratch space. If `folder` has to be made, it can be made `private`.
    """
    hidden = folder / f"{HIDDEN_PREFIX}{name}"
    with ExitStack() as stack:
        for made in reversed([path for path in (hidden, *hidden.parents) if not path.exists()]):
            stack.callback(_remove_if_empty, made)
        folder.mkdir(PRIVATE_FOLDER if private else 0o777, parents=True, exist_ok=True)
        hidden.mkdir(PRIVATE_FOLDER, exist_ok=True)
        lock = filelock.FileLock(hidden / "lock", timeout=0, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise Occupied(folder, "is being written by another run", movable=False) from None
        # Windows cannot remove the lock's file until it is released.
        stack.callback(_remove_if_empty, hidden)
        stack.callback(lock.release)
        stack.callback(shutil.rmtree, hidden, ignore_errors=True)
        work = hidden / "work"
        shutil.rmtree(work, ignore_errors=True)  # left by a run that was killed
        (hidden / ".gitignore").write_text("*\n")
        (work / "files").mkdir(parents=True)
        yield work / "files"


@contextmanager
def naming_a_full_disk(out: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if cause := next((words for words in _NO_ROOM if words in str(error)), None):
            message = f"There is no room to write {out} ({cause}). Nothing was replaced."
            raise OSError(errno.ENOSPC, message) from error
        raise


def publish(
    staging: Path, folder: Path, names: Sequence[str], old: Sequence[str], private: bool
) -> None:
    """Take away the `old` files, and move in the new. If that fails, the old ones come back."""
    for name in names:
        if private:
            (staging / name).chmod(PRIVATE_FILE)
        sync_file(staging / name)
    with ExitStack() as undo:
        for number, path in enumerate(folder / name for name in old):
            if path.exists():
                undo.callback(path.replace(staging.with_name(f"old-{number}")).replace, path)
        for name in names:
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                undo.callback(path.unlink, missing_ok=True)
            (staging / name).replace(path)
        undo.pop_all()
    for emptied in {(folder / name).parent for name in old} - {folder}:
        _remove_if_empty(emptied)
    for changed in {folder.parent, folder, *((folder / name).parent for name in names)}:
        sync_folder(changed)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
