"""Examines the researcher's files, each content once: built/clips.json remembers the findings."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from testbed.files import write_json
from testbed.sources.media.probe import Probe, Unplayable, digest_of
from testbed.study.catalogs.parallel import Progress, Share, for_each
from testbed.study.catalogs.stored import content_stamp, read_remembered, short_name
from testbed.study.folder import Study

# Raise this when the same file should give another finding.
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Finding:
    """Either a probe, or a problem that goes on from the file's name."""

    digest: str = ""
    probe: Probe | None = None
    problem: str | None = None
    is_final: bool = True


def examine_files(
    study: Study, paths: Iterable[Path], every_frame: bool, progress: Progress
) -> dict[Path, Finding]:
    """A file is read only if it has changed, and decoded only if its content is new."""
    memory = _Memory(study)
    findings = {path: memory.recall(path) for path in paths}
    sizes = {
        path: path.stat().st_size
        for path, finding in findings.items()
        if finding is None or (every_frame and not finding.is_final)
    }

    def examine(path: Path, share: Share) -> None:
        findings[path] = memory.examine(path, every_frame, share)

    if sizes:
        try:
            for_each(sizes, examine, progress)
        finally:
            memory.save()
    return {path: finding for path, finding in findings.items() if finding}


class _Memory:
    def __init__(self, study: Study) -> None:
        self._study, self._file = study, study.built / "clips.json"
        stored = read_remembered(self._file)
        stored = stored if stored.get("format") == FORMAT_VERSION else {}
        self._files: dict[str, list[Any]] = stored.get("files", {})
        self._contents: dict[str, Finding] = {
            digest: Finding(digest, probe and Probe(*probe), problem, is_final)
            for digest, probe, problem, is_final in stored.get("contents", [])
        }
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def recall(self, path: Path) -> Finding | None:
        if not path.is_file():
            return Finding(problem="is missing")
        stamp, digest = self._files.get(short_name(self._study, path), (None, ""))
        return self._contents.get(digest) if stamp == content_stamp(path) else None

    def examine(self, path: Path, every_frame: bool, share: Share) -> Finding:
        stamp, known = content_stamp(path), self.recall(path)
        try:
            digest = known.digest if known else digest_of(path)
            with self._locks[digest]:
                finding = _found(path, digest, self._contents.get(digest), every_frame, share)
                # What is found in a file that is still being written says nothing of its digest.
                if content_stamp(path) != stamp:
                    return Finding(problem="was changing while it was read", is_final=False)
                self._contents[digest] = finding
        except OSError as error:
            return Finding(problem=f"cannot be read ({error.strerror})", is_final=False)
        self._files[short_name(self._study, path)] = [stamp, digest]
        return finding

    def save(self) -> None:
        contents = [astuple(finding) for finding in self._contents.values()]
        stored = {"format": FORMAT_VERSION, "files": self._files, "contents": contents}
        write_json(self._file, stored, indent=None)


def _found(
    path: Path, digest: str, known: Finding | None, every_frame: bool, share: Share
) -> Finding:
    if known and (known.is_final or not every_frame):
        return known
    from testbed.sources.media.probing import decode_file, probe_file

    try:
        probe = known.probe if known and known.probe else probe_file(path)
        probe = decode_file(path, probe, share) if every_frame else probe
    except Unplayable as problem:
        return Finding(digest, problem=str(problem))
    return Finding(digest, probe, is_final=every_frame)
