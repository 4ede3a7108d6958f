"""Downloads a zip archive and unpacks the wanted files from it."""

import filecmp
import http.client
import shutil
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from analysis.errors import Occupied
from analysis.outputs import Kind, result_folder
from testbed.errors import StudyError

MAX_ARCHIVE_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_FILES = 100_000
TIMEOUT_S = 60
_BLOCK_BYTES = 1 << 18
# What is downloaded becomes an input, so not even an earlier download is replaced.
_DOWNLOAD = Kind("this download", receipt=False)

Progress = Callable[[int, int], None]


def download_archive(
    url: str,
    out_folder: str | Path,
    *,
    members: Callable[[str], str | None],
    progress: Progress | None = None,
) -> list[Path]:
    """Fetch the zip at `url`, put the files that `members` names in `out_folder`, and list them.

    `members` maps a path in the archive to the relative name to keep it under, or to None.
    `progress` gets the bytes done and their total, where the server gives one. Nothing appears in
    the folder until every file is whole, and a file there with other content is never replaced.
    """
    out = Path(out_folder)
    if urlsplit(url).scheme not in ("http", "https"):
        raise StudyError(f"{url} is not an http or https address.")
    with result_folder(out, _DOWNLOAD) as staging:
        archive = staging.with_name("archive.zip")
        _fetch(url, archive, progress)
        names = _unpack(url, archive, staging, members)
        for name in (name for name in names if (out / name).is_file()):
            if not filecmp.cmp(staging / name, out / name, shallow=False):
                raise Occupied(out / name, "exists and differs from the download")
            (staging / name).unlink()
    return [out / name for name in names]


def _fetch(url: str, archive: Path, progress: Progress | None) -> None:
    too_large = StudyError(f"{url} is larger than the limit of {MAX_ARCHIVE_BYTES // 10**6} MB.")
    done = 0
    try:
        request = urllib.request.Request(url, headers={"User-Agent": "qosrec"})
        with (
            urllib.request.urlopen(request, timeout=TIMEOUT_S) as reply,
            archive.open("wb") as file,
        ):
            total = reply.length or 0
            while max(total, done) <= MAX_ARCHIVE_BYTES and (block := reply.read(_BLOCK_BYTES)):
                done += file.write(block)
                if progress and total:
                    progress(done, total)
    except urllib.error.HTTPError as error:
        raise StudyError(f"{url} answered {error.code} {error.reason}.") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise StudyError(f"Could not download {url}: {getattr(error, 'reason', error)}") from error
    if max(total, done) > MAX_ARCHIVE_BYTES:
        raise too_large
    if done < total:
        raise StudyError(f"The download of {url} broke off after {done:,} of {total:,} bytes.")


def _unpack(
    url: str, archive: Path, folder: Path, members: Callable[[str], str | None]
) -> list[str]:
    try:
        with zipfile.ZipFile(archive) as source:
            files = (item for item in source.infolist() if not item.is_dir())
            wanted = {name: item for item in files if (name := members(item.filename))}
            if not wanted:
                raise StudyError(f"The archive at {url} holds none of the expected files.")
            size = sum(item.file_size for item in wanted.values())
            if size > MAX_UNPACKED_BYTES or len(wanted) > MAX_FILES:
                raise StudyError(
                    f"The archive at {url} unpacks to more than the limit of "
                    f"{MAX_UNPACKED_BYTES // 10**6} MB or {MAX_FILES:,} files."
                )
            for name, item in wanted.items():
                target = (folder / name).resolve()
                if not target.is_relative_to(folder.resolve()):
                    raise StudyError(
                        f"The archive at {url} names a file outside its folder: {name}"
                    )
                target.parent.mkdir(parents=True, exist_ok=True)
                with source.open(item) as packed, target.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise StudyError(f"{url} did not give a usable zip archive: {error}") from error
    return list(wanted)
