"""The service's state. It is all on disk, so workers share it and a restart loses nothing."""

import json
import os
import secrets
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from analysis.outputs import gitignore, replacing
from predictor.data.addresses import with_prefixes_only
from predictor.data.attributes import SCHEMA
from predictor.data.measurements import Measurements
from testbed.errors import StudyError

TOKEN_VARIABLE = "QOSREC_QOS_TOKEN"
SHORTEST_TOKEN = 16
_CELLS = {"user": pl.String, "service": pl.String, "rt": pl.Float64, "tp": pl.Float64}


@dataclass(frozen=True)
class Storage:
    """The model file, and a folder beside it for the token, measurements and last retraining."""

    model_path: Path

    @property
    def folder(self) -> Path:
        return self.model_path.with_name(f"{self.model_path.name}.service")

    @property
    def token_path(self) -> Path:
        return self.folder / "token"

    def prepare(self) -> str:
        """Make the folder, and return the token: the environment's, or one that is kept here."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        gitignore.ignore(self.folder, ["*"])
        for name in ("pending", "absorbed"):
            (self.folder / name).mkdir(exist_ok=True)
        token = os.environ.get(TOKEN_VARIABLE)
        if token is None:
            if not self.token_path.exists():
                with replacing(self.token_path, private=True) as partial:
                    partial.write_text(secrets.token_urlsafe(32))
            token = self.token_path.read_text().strip()
        if len(token) < SHORTEST_TOKEN:
            raise StudyError(
                f"The token in {TOKEN_VARIABLE} or {self.token_path} needs at least "
                f"{SHORTEST_TOKEN} characters."
            )
        return token

    def add(self, batch: Measurements) -> None:
        batch = with_prefixes_only(batch)
        tables = {"cells": batch.to_frame(), "users": batch.users, "services": batch.services}
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        content = {key: table.to_dict(as_series=False) for key, table in tables.items()}
        _write(self.folder / "pending" / name, content)

    def pending(self) -> list[Path]:
        """The batches that the model does not hold yet, oldest first."""
        return sorted((self.folder / "pending").glob("*.json"))

    def absorb(self, batches: list[Path]) -> None:
        for path in batches:
            path.replace(self.folder / "absorbed" / path.name)

    def retraining_lock(self) -> FileLock:
        return FileLock(self.folder / "retraining.lock", thread_local=False)

    def last_retraining(self) -> dict[str, Any] | None:
        path = self.folder / "retraining.json"
        return json.loads(path.read_text()) if path.exists() else None

    def record_retraining(self, state: str, **details: Any) -> None:
        _write(self.folder / "retraining.json", {"state": state, "time": time.time(), **details})


def read_batches(paths: list[Path]) -> Measurements:
    """The batches as one table. A repeated cell gets its median, an attribute its latest value."""
    batches = [json.loads(path.read_text()) for path in paths]

    def table(key: str, schema: Any) -> pl.DataFrame:
        columns = {name: [x for batch in batches for x in batch[key][name]] for name in schema}
        return pl.DataFrame(columns, schema)

    users, services = (
        table(key, SCHEMA).group_by("id", maintain_order=True).last(ignore_nulls=True)
        for key in ("users", "services")
    )
    return Measurements.from_frames(table("cells", _CELLS), users, services)


def _write(path: Path, content: object) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content))
