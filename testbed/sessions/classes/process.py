"""A server worker's hold on the process in which one arm's own code runs."""

import multiprocessing
import tempfile
import threading
import time

from testbed.sessions.classes.answering import LOADING_S, answer_requests
from testbed.sessions.classes.messages import BUSY, ERROR, OVERRUN, Reply, Request
from testbed.study.folder import Study

# A participant waits this long for a process that is starting, rather than get the baseline.
START_WAIT_S = 10
# For the process to report its own overrun.
_REPORTING_S = 0.25
# A fork would copy the worker's threads' locks, and its listening socket.
_SPAWN = multiprocessing.get_context("spawn")


class ClassProcess:
    """It takes one request at a time. A process that ends or hangs is replaced."""

    def __init__(self, study: Study, version_id: str, arm: str, stays: bool) -> None:
        self._arguments = study, version_id, arm, stays
        self._turn = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="qosrec-", ignore_cleanup_errors=True)
        self._pipe, other_end = _SPAWN.Pipe()
        self._started_at, self._is_owed, self._is_starting = time.monotonic(), True, True
        self._hung_at = _SPAWN.RawValue("d", self._started_at + LOADING_S)
        arguments = *self._arguments, self._folder.name, other_end, self._hung_at
        process = _SPAWN.Process(target=answer_requests, args=arguments, daemon=True)
        process.start()
        self._process = process
        other_end.close()

    def ask(self, request: Request) -> Reply:
        """A request waits up to the time limit for its turn, and as long again for its answer."""
        asked_at = time.monotonic()
        if not self._turn.acquire(timeout=self._patience_s(asked_at + request.limit_s)):
            return _BUSY
        try:
            if not self._process.is_alive() or time.monotonic() > self._hung_at.value:
                self._replace()
            if self._is_owed and not self._receive(self._patience_s(asked_at + request.limit_s)):
                return _BUSY
            self._pipe.send(request)
            self._is_owed = True
            late = f"No answer came within time_limit_s, {request.limit_s:g} s."
            return self._receive(request.limit_s + _REPORTING_S) or Reply(None, OVERRUN, late)
        except (EOFError, OSError):
            self._process.join(_REPORTING_S)
            problem = f"Its process ended, with exit code {self._process.exitcode}."
            self._replace()
            return Reply(None, ERROR, problem)
        finally:
            self._turn.release()

    def wait_until_ready(self, timeout_s: float) -> None:
        with self._turn:
            if self._is_owed:
                self._pipe.poll(timeout_s)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._folder.cleanup()

    def _patience_s(self, until: float) -> float:
        until = max(until, self._started_at + START_WAIT_S * self._is_starting)
        return max(until - time.monotonic(), 0)

    def _receive(self, timeout_s: float) -> Reply | None:
        if not self._pipe.poll(timeout_s):
            return None
        self._is_owed = self._is_starting = False
        return self._pipe.recv()

    def _replace(self) -> None:
        self.stop()
        self._start()


_BUSY = Reply(None, BUSY, "The code was still loading, learning or answering for others.")
