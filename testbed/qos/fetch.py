"""Fetches the whole of WS-DREAM dataset 1."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from predictor.data.measurements import Measurements
from predictor.data.wsdream import FILES, read_wsdream
from testbed.download import download_archive

CREDIT = "WS-DREAM dataset 1, by Zibin Zheng, Yilei Zhang and Michael R. Lyu (CUHK)"


def fetch_wsdream(url: str, folder: Path, progress: Callable[[int, int], None]) -> Measurements:
    """Put the four files in `folder`, wherever they lie in the archive, and read them."""
    names = {name.lower(): name for name in (*FILES, "readme.txt")}
    download_archive(
        url,
        folder,
        members=lambda member: names.get(PurePosixPath(member).name.lower()),
        progress=progress,
    )
    return read_wsdream(folder)
