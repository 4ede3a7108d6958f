"""Reads from a web address as from a file, fetching only the parts that are asked for."""

import http.client
import io
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from testbed.sources.media.probe import Unplayable

TIMEOUT_S = 15
# A probe needs an index and a few frames, but a host without ranges sends all that lies before.
MOST_BYTES = 200_000_000
_BLOCK_BYTES = 1 << 16
_PASSING = (408, 425, 429)


class Unreached(Exception):
    """No verdict: the fault may pass, or lie with this machine. Worded like Unplayable."""


class RemoteFile(io.RawIOBase):
    """`mark` changes with the content, and is empty if the host gives nothing to tell it by."""

    _reply: Any = None
    _fault: Exception | None = None

    def __init__(self, address: str) -> None:
        self._address = quote(address, safe="%/:?#[]@!$&'()*+,;=")
        self._at = self._fetched = 0
        self._ask(0)
        headers = self._reply.headers
        self.takes_ranges = self._reply.status == http.HTTPStatus.PARTIAL_CONTENT
        total = headers.get("Content-Range", "").rpartition("/")[2]
        self.size: int | None = int(total) if total.isdecimal() else self._reply.length
        changed = headers["ETag"] or headers["Last-Modified"]
        self.mark = f"{self.size} {changed}" if changed else ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.size is not None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.size or 0)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        """A fault ends the file, since PyAV prints what its callbacks raise. See `__exit__`."""
        if self._fault or (self.size is not None and self._at >= self.size):
            return 0
        try:
            block = self._next_block(len(buffer))
        except (Unplayable, Unreached) as fault:
            self._fault, block = fault, b""
        buffer[: len(block)] = block
        self._at += len(block)
        return len(block)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        """A video is not blamed for what the connection did."""
        self.close()
        if isinstance(error, Unplayable) and self._fault:
            raise self._fault

    def _next_block(self, most: int) -> bytes:
        ahead = self._at - self._reply_at
        if ahead < 0 or (self.takes_ranges and ahead > _BLOCK_BYTES):
            self._ask(self._at)
        while self._reply_at < self._at and self._read(self._at - self._reply_at):
            pass
        # Some hosts answer an open range with only its first part.
        if not (block := self._read(most)) and self.takes_ranges:
            self._ask(self._at)
            block = self._read(most)
        if not block and self.size is not None:
            raise Unreached("broke off its answer")
        return block

    def close(self) -> None:
        if self._reply:
            self._reply.close()
        super().close()

    def _ask(self, first: int) -> None:
        if self._reply:
            self._reply.close()
        headers = {"Range": f"bytes={first}-", "User-Agent": "qosrec"}
        with _contacting():
            request = urllib.request.Request(self._address, headers=headers)
            self._reply = urllib.request.urlopen(request, timeout=TIMEOUT_S)
        self._reply_at = first if self._reply.status == http.HTTPStatus.PARTIAL_CONTENT else 0

    def _read(self, most: int) -> bytes:
        if self._fetched > MOST_BYTES:
            raise Unreached(f"could not be checked within {MOST_BYTES // 10**6} MB")
        with _contacting():
            block = self._reply.read(min(most, _BLOCK_BYTES))
        self._reply_at += len(block)
        self._fetched += len(block)
        return block


@contextmanager
def _contacting() -> Iterator[None]:
    try:
        yield
    except urllib.error.HTTPError as error:
        error.close()
        is_final = error.code < 500 and error.code not in _PASSING
        raise (Unplayable if is_final else Unreached)(f"answers with error {error.code}") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreached(f"could not be reached ({getattr(error, 'reason', error)})") from error
