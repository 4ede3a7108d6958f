"""Checking and converting clips, and starting again on a large folder that has not changed.

python -m benchmarks.videos [CLIPS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, report, run_qosrec
from tests.processes import QOSREC, free_port, running, wait_for_page
from tests.videos import study_of_clips, write_video

FULL_HD_S = 10


def _serve_start_s(study: Path) -> float:
    port, start = free_port(), time.perf_counter()
    with running([*QOSREC, "serve", study, "--port", port], stdout=subprocess.DEVNULL) as server:
        wait_for_page(f"http://127.0.0.1:{port}/healthz", server)
        return time.perf_counter() - start


def _write_clips(study: Path, count: int) -> Path:
    """Each has 1 MB of padding and a content of its own."""
    clip = write_video(study / "pattern", sound="aac").read_bytes()
    (study / "clips").mkdir()
    for number in range(count):
        padding = (10**6).to_bytes(4) + b"free" + number.to_bytes(10**6 - 8)
        (study / "clips" / f"topic{number % 40} take {number}.mp4").write_bytes(clip + padding)
    return study_of_clips(study, delivery={"height_px": 48})


def measure(clips: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (_write_clips(Path(scratch, str(count)), count) for count in (10, clips))
        _serve_start_s(few)
        first = run_qosrec("catalog", "build", many)
        phone = Path(scratch, "phone")
        write_video(
            phone / "clips" / "a.mov", "libx265", "mov", size=(1920, 1080), seconds=FULL_HD_S
        )
        converting = run_qosrec("catalog", "build", study_of_clips(phone))
        return [
            Figure(
                f"`catalog build`, {clips:,} new clips of 2 s, each lowered", first.seconds, "s"
            ),
            Figure("Its peak memory", first.peak_mb, "MB"),
            Figure("Again, unchanged", run_qosrec("catalog", "build", many).seconds, "s"),
            Figure("`serve` starts on them", _serve_start_s(many), "s"),
            Figure("`serve` starts on 10 clips", _serve_start_s(few), "s"),
            Figure(f"`catalog build`, {FULL_HD_S} s of plain 1080p HEVC", converting.seconds, "s"),
        ]


if __name__ == "__main__":
    report(measure(int(sys.argv[1]) if sys.argv[1:] else 1000))
