"""A command's progress, for the program that started it: a line for each percent."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

VARIABLE = "QOSREC_PROGRESS_FILE"


class Progress(NamedTuple):
    doing: str
    percent: int | None = None


def reporter(file: Path, doing: str) -> Callable[[int, int], None]:
    """A function of (done, total)."""
    told: set[str] = set()

    def report(done: int, total: int) -> None:
        percent = str(100 * done // total) if total else ""
        if percent not in told:
            told.add(percent)
            with file.open("a", encoding="utf-8") as lines:
                lines.write(f"{doing}\t{percent}\n")

    report(0, 0)
    return report


def latest(file: Path) -> Progress:
    whole_lines = file.read_text(encoding="utf-8").split("\n")[:-1]
    doing, _, percent = (whole_lines or ["Starting"])[-1].partition("\t")
    return Progress(doing, int(percent) if percent else None)
