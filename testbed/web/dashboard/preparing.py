"""Prepares downloads. The command line makes each in a process of its own, to keep the site quick.

All that is known of a download lies in its folder, so any server process can answer for it.
"""

import hashlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from analysis.outputs.atomic import PRIVATE_FOLDER
from testbed import progress_file
from testbed.errors import StudyError
from testbed.progress_file import Progress
from testbed.study.folder import Study

# A download holds personal data, which a withdrawal would not reach.
KEPT_S = 600
_INTERRUPTED = "The server stopped while this was being prepared. Please ask for it again."
_UNEXPLAINED = "This could not be prepared. Is the server's disk full?"


@dataclass(frozen=True)
class Order:
    """`result` is a file or a folder among what the command writes to `out`."""

    command: str
    options: tuple[str, ...]
    out: str
    result: str
    file_name: str


@dataclass(frozen=True)
class Ready:
    file: Path


@dataclass(frozen=True)
class Failed:
    problem: str


class Download:
    def __init__(self, folder: Path) -> None:
        self.id, self._folder = folder.name, folder
        self._progress, self._problem = folder / "progress", folder / "problem"
        self._ready = folder / "ready"
        # No command will write into a study's built folder.
        self._scratch = Path(tempfile.gettempdir(), f"qosrec-{self.id}")

    def state(self) -> Progress | Ready | Failed | None:
        """None once it has been removed."""
        try:
            if self.is_running():
                return progress_file.latest(self._progress)
            if self._problem.exists():
                return Failed(self._problem.read_text(encoding="utf-8") or _UNEXPLAINED)
            if self._ready.exists():
                return next(map(Ready, self._ready.iterdir()), None)
        except FileNotFoundError:
            return None
        return Failed(_INTERRUPTED) if self._progress.exists() else None

    def is_running(self) -> bool:
        """The system frees the lock of a process that dies."""
        if not self._progress.exists() or self._ready.exists() or self._problem.exists():
            return False
        try:
            with self._lock().acquire(timeout=0):
                return False
        except Timeout:
            return True

    def start(self, study: Study, order: Order) -> None:
        self._folder.mkdir()
        running = self._lock()
        running.acquire()
        self._progress.touch()
        threading.Thread(target=self._prepare, args=(study, order, running), daemon=True).start()

    def remove_later(self) -> None:
        timer = threading.Timer(KEPT_S, self._remove)
        timer.daemon = True
        timer.start()

    def _prepare(self, study: Study, order: Order, running: FileLock) -> None:
        try:
            self._scratch.mkdir(PRIVATE_FOLDER)
            self._run_command(study, order)
            self._take_result(order)
        except (StudyError, OSError) as error:
            self._problem.write_text(str(error), encoding="utf-8")
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            running.release()
            self.remove_later()

    def _run_command(self, study: Study, order: Order) -> None:
        qosrec = [sys.executable, "-P", "-m", "testbed"]
        ran = subprocess.run(
            [*qosrec, order.command, study.root, *order.options, "--out", order.out],
            cwd=self._scratch,
            env={
                **os.environ,
                "PYTHONPATH": str(Path(__file__).parents[3]),
                "PYTHONIOENCODING": "utf-8",
                progress_file.VARIABLE: str(self._progress),
            },
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if ran.returncode:
            _, _, message = ran.stderr.strip().rpartition("Error: ")
            raise StudyError(message or f"qosrec {order.command} ended with {ran.returncode}.")

    def _take_result(self, order: Order) -> None:
        result, arriving = self._scratch / order.result, self._folder / "arriving"
        if result.is_dir():
            progress_file.reporter(self._progress, "Compressing")
            result = Path(shutil.make_archive(str(result), "zip", result))
        arriving.mkdir()
        shutil.move(result, arriving / order.file_name)
        arriving.rename(self._ready)

    def _remove(self) -> None:
        if not self.is_running():
            for folder in (self._scratch, self._folder):
                shutil.rmtree(folder, ignore_errors=True)

    def _lock(self) -> FileLock:
        return FileLock(self._folder / "lock", thread_local=False)


class Downloads:
    def __init__(self, study: Study) -> None:
        self._study, self._folder = study, study.built / "dashboard" / "downloads"
        for left_over in self._folder.glob("*-*"):
            Download(left_over).remove_later()

    def place(self, order: Order) -> Download:
        """Start preparing, or join in waiting for the same order."""
        self._folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        digest = hashlib.sha256(repr(order).encode()).hexdigest()[:8]
        with FileLock(self._folder / "lock"):
            for download in map(Download, self._folder.glob(f"{digest}-*")):
                if download.is_running():
                    return download
            download = Download(self._folder / f"{digest}-{secrets.token_hex(8)}")
            download.start(self._study, order)
            return download

    def find(self, download_id: str) -> Download | None:
        found = (folder for folder in self._folder.glob("*-*") if folder.name == download_id)
        return next(map(Download, found), None)
