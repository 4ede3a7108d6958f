"""Finds the videos in a folder, and makes titles of their names."""

import re
from pathlib import Path

import polars as pl

from analysis import notes
from testbed.errors import StudyError
from testbed.settings.reading import FILE_NAME
from testbed.sources.source import Source, SourceKind
from testbed.sources.videos import video_frame

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".ogv", ".flv", ".avi", ".wmv"),
    *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".mxf", ".dv", ".y4m"),
}
# yt-dlp saves "Title [id].mp4". A word of eleven letters, like [Documentary], is no id.
_DOWNLOAD_ID = re.compile(r"\s\[(?![A-Z]?[a-z]+\])([\w-]{11}|\d{6,})\]$", re.ASCII)
# It fetches picture and sound as "NAME.f137.mp4" and the like, and joins them in "NAME.temp.mp4".
_DOWNLOAD_PART = re.compile(r"\.(f\d+(-\w+)?|f(hls|dash)-[\w=-]+|temp)$")


def video_files(folder: Path, skip: Path) -> list[Path]:
    """What any study inside the folder has built is skipped too."""
    found = list(folder.rglob("*"))
    built = {skip, *(path.with_name(skip.name) for path in found if path.name == FILE_NAME)}
    return sorted(
        path
        for path in found
        if path.suffix.lower() in SUFFIXES
        and not path.name.startswith(".")
        and not any(map(path.is_relative_to, built))
        and not path.is_dir()
    )


def list_folder(folder: Path, skip: Path) -> pl.DataFrame:
    """A video for each file. Its name gives the title, and its sub-folders the tags."""
    files = [path.relative_to(folder) for path in video_files(folder, skip)]
    for file in files:
        if (shown := str(file).encode(errors="replace").decode()) != str(file):
            raise StudyError(f"The name of {shown} in {folder} is not valid text. Rename it.")
    if parts := _download_parts(files):
        names = notes.listed([part.as_posix() for part in parts])
        notes.tell(folder.name, f"left out parts of unfinished downloads: {names}")
        files = sorted(set(files) - set(parts))
    if not files:
        raise StudyError(f"{folder} holds no video file ({', '.join(sorted(SUFFIXES))}).")
    stems = pl.Series([file.with_suffix("").as_posix() for file in files])
    return video_frame(
        [
            {
                "id": file.as_posix() if shared else stem,
                "title": title_of(file.stem),
                "tags": "|".join(file.parent.parts) or None,
                "source": str(Source(SourceKind.FILE, file.as_posix())),
            }
            for file, stem, shared in zip(files, stems, stems.is_duplicated(), strict=True)
        ]
    )


def title_of(stem: str) -> str:
    words = re.sub(r"[_\-\s]+", " ", _DOWNLOAD_ID.sub("", stem)).strip()
    return words[:1].upper() + words[1:]


def _download_parts(files: list[Path]) -> list[Path]:
    """A name like "race.f1.mp4" is a part only beside "race.mp4", or if it has a download's id."""
    stems = {(file.parent, file.stem) for file in files}
    wholes = {file: _DOWNLOAD_PART.sub("", file.stem) for file in files}
    return [
        file
        for file, whole in wholes.items()
        if whole != file.stem and ((file.parent, whole) in stems or _DOWNLOAD_ID.search(whole))
    ]
