"""A study's folder: its settings, and where each of its files lies."""

import hashlib
import secrets
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from analysis.outputs import gitignore, replacing
from analysis.outputs.places import PRIVATE_IN_A_STUDY
from testbed.errors import StudyError
from testbed.settings.reading import read_settings
from testbed.settings.study import StudySettings


@dataclass(frozen=True)
class Study:
    root: Path
    settings: StudySettings

    @classmethod
    def open(cls, folder: str | Path, changes: Mapping[str, Any] | None = None) -> Self:
        return cls(Path(folder).absolute(), read_settings(Path(folder), changes))

    @property
    def built(self) -> Path:
        """What can be made again from the study's inputs."""
        return self.root / "built"

    @property
    def versions(self) -> Path:
        return self.root / "versions"

    @property
    def sqlite_file(self) -> Path:
        return self.root / "study.db"

    @property
    def media(self) -> Path:
        return self.root / (self.settings.catalog.media or "")

    def version_ids(self) -> set[str]:
        return {file.stem for file in self.versions.glob("*.npz")}

    def lock(self) -> FileLock:
        """Held while building or migrating, so that two commands never do so at once."""
        self.built.mkdir(exist_ok=True)
        return FileLock(self.built / "lock", is_singleton=True)

    def input(self, name: str, setting: str) -> Path:
        """The file or folder that a setting names."""
        path = self.root / name
        if not path.exists():
            raise StudyError(f"{setting} names {name}, but {path} does not exist.")
        return path

    def thumbnail(self, source: str) -> Path:
        return self.built / "thumbnails" / f"{_key(source)}.jpg"

    def rendition(self, source: str, height_px: int) -> Path:
        return self.built / "renditions" / f"{_key(source)}-{height_px}.mp4"

    def secret(self) -> str:
        """The key that signs cookies. It is made on first use, readable by its owner alone."""
        path = self.root / "secret.key"
        # A running server's workers must not wait for a build that is checking videos.
        with nullcontext() if path.exists() else self.lock():
            if not path.exists():
                gitignore.ignore(self.root, PRIVATE_IN_A_STUDY)
                # Not in hexadecimal, by which `store.continuity` knows a study of release 0.1.0.
                with replacing(path, private=True) as partial:
                    partial.write_text(secrets.token_urlsafe(32))
        secret = path.read_text().strip()
        if len(secret) < 32:
            raise StudyError(f"{path} is too short to be safe. Delete it, and a new one is made.")
        return secret


def _key(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:20]


def stamp(path: Path) -> list[Any]:
    """Changes whenever the file does, or any file in the folder."""
    if path.is_dir():
        return [[file.name, *stamp(file)] for file in sorted(path.rglob("*")) if file.is_file()]
    return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else []
