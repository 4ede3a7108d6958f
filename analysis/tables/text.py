"""Turning a saved file into text."""

import math
import re
from pathlib import Path

import charset_normalizer

from analysis import notes
from analysis.errors import DataError

MAX_BYTES = 1_000_000_000
# Windows-1252 is what Excel's plain CSV means in the West. Offered more of the older encodings, the
# library takes some Western files for them.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The library's measure of nonsense: other scripts read as Windows-1252 score above this.
_MOST_CHAOS = 0.3


def read_text(path: str | Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with no byte-order mark."""
    path = Path(path)
    check_size(path, path.stat().st_size)
    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Not `best()`, which judges by language and so takes some short UTF-8 files for Windows-1252.
    match = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS):
        raise DataError(
            f"{path} is not UTF-8 text. Save it as UTF-8: in Excel, choose CSV UTF-8 or xlsx."
        )
    text = str(match).lstrip("\ufeff")
    if match.encoding == "cp1252" and (first := re.search(r"[^\0-\x7f]", text)):
        around = text[max(first.start() - 20, 0) : first.end() + 20]
        word = re.findall(r"\w*[^\0-\x7f]\w*", around)[0]
        notes.tell(path.name, f"Read as Windows-1252. If {word!r} is misspelt, save it as UTF-8.")
    return text


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES // 10**6} MB.")
