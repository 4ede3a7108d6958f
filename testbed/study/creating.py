"""Starts a new study folder."""

import secrets
from pathlib import Path
from typing import Any

import polars as pl

from analysis.outputs import gitignore, replacing
from analysis.outputs.places import PRIVATE_IN_A_STUDY
from analysis.tables import write_csv
from testbed.errors import StudyError
from testbed.settings.reading import FILE_NAME
from testbed.settings.template import commented_study_file
from testbed.sources.media import list_folder
from testbed.sources.source import SourceKind

PAPER_ARMS = {"related": {"policy": "related"}, "bfs": {"policy": "bfs"}}


def write_study_file(folder: Path, **values: Any) -> None:
    """Write a commented study.toml with these settings, and the paper's for the rest."""
    values = {
        "format": 1,
        "title": "Video study",
        "seed": secrets.randbelow(10**9),
        "arms": PAPER_ARMS,
    } | values
    folder.mkdir(parents=True, exist_ok=True)
    gitignore.ignore(folder, PRIVATE_IN_A_STUDY)
    with replacing(folder / FILE_NAME) as partial:
        partial.write_text(commented_study_file(values), encoding="utf-8")


def create_study(folder: Path, media: Path | None = None, generate: int | None = None) -> None:
    """With `media`, also list that folder's videos in videos.csv, for the researcher to edit."""
    for name in (FILE_NAME, *(["videos.csv"] if media else [])):
        if (folder / name).exists():
            raise StudyError(f"{folder / name} exists already, and init would replace it.")
    catalog: dict[str, Any] = {"generate": generate} if generate else {}
    if media:
        media, root = media.resolve(), folder.resolve()
        videos = list_folder(media, skip=root / "built")
        file = SourceKind.FILE.places(pl.col("source")).alias("file")
        folder.mkdir(parents=True, exist_ok=True)
        write_csv(videos.select("id", "title", "tags", file), folder / "videos.csv")
        place = media.relative_to(root) if media.is_relative_to(root) else media
        catalog = {"videos": "videos.csv", "media": place.as_posix()}
    write_study_file(folder, catalog=catalog)
