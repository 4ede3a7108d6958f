"""What a benchmark reports, and how it times a command."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("QOSREC_TEST_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Figure:
    """One measured value, with its unit and the target that it is held to, if it has one."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def row(self) -> str:
        target, met = "", True
        if self.at_most is not None:
            target, met = f"at most {_number(self.at_most)}", self.value <= self.at_most
        if self.at_least is not None:
            target, met = f"at least {_number(self.at_least)}", self.value >= self.at_least
        measured = f"{_number(self.value)} {self.unit}".strip()
        return f"| {self.name} | {measured} | {target}{'' if met else ' (**missed**)'} |"


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(figures: list[Figure]) -> str:
    return "\n".join(["| Figure | Measured | Target |", "|---|---|---|", *map(Figure.row, figures)])


def report(figures: list[Figure]) -> None:
    print(table(figures))


# A child's peak memory starts at its parent's size, so a small go-between starts the command.
_GO_BETWEEN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_qosrec(*arguments: object) -> Cost:
    """Run a command as a user would, start-up included. Memory is that of its largest process."""
    command = [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]
    start = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-S", "-c", _GO_BETWEEN, *command])
    return Cost(time.perf_counter() - start, int(peak_kb) / 1024)
