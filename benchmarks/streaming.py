"""Adaptive simulation beside a plain Python loop, and the rules beside their published scores."""

import tempfile
from pathlib import Path

from benchmarks.figures import DATA, Figure, report, run_qosrec
from benchmarks.simulator import CATALOG, plain_rate, timed
from recommender.streaming.player import RULES
from tests import abr_reference
from tests.studies import set_settings

NETWORK = {
    "access": str(DATA / "traces" / "4g"),
    "traces": str(DATA / "abr" / "traces"),
    "sizes": str(DATA / "abr" / "envivio.csv"),
}
# Sessions for qosrec, and for the plain loop.
USUAL, FOR_MPC = (6_000_000, 6000), (600_000, 400)
OWN_RULE = """
def last_throughput(state):
    last_kbps = state.throughput_kbps[-1] if state.segment else 0
    return sum(kbps < last_kbps for kbps in state.kbps[1:])
"""


def _scores() -> list[Figure]:
    figures = []
    for rule in RULES:
        logs = (
            log(DATA / "abr", rule) for log in (abr_reference.streamed, abr_reference.published)
        )
        ours, theirs = map(abr_reference.score, logs)
        label = f"`{rule}`: score on 142 traces, published as {theirs:.3f}"
        figures.append(Figure(label, ours, "", at_least=theirs - 0.03))
    return figures


def _against_plain(study: Path, rule: str) -> list[Figure]:
    sessions, plain_sessions = FOR_MPC if rule == "mpc" else USUAL
    rate, _, arm = timed(study, sessions, arms={"related": {}}, network=NETWORK | {"abr": rule})
    ratio = rate / plain_rate(study, "related", arm, plain_sessions)
    return [
        Figure(f"`{rule}`, {sessions:,} sessions", rate, "views/s"),
        Figure(f"`{rule}`, against the plain loop", ratio, "x", at_least=100),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch)
        figures = [figure for rule in RULES for figure in _against_plain(study, rule)]
        (study / "rule.py").write_text(OWN_RULE)
        own = NETWORK | {"abr": "rule.py:last_throughput"}
        rate, *_ = timed(study, 20_000, arms={"related": {}}, network=own)
        figures.append(Figure("A two-line rule of your own, 20,000 sessions", rate, "views/s"))
        for rule in ("bola", "mpc"):
            arms = {"qoe": {"policy": "qoe"}}
            set_settings(study, catalog=CATALOG, arms=arms, network=NETWORK | {"abr": rule})
            seconds = run_qosrec("catalog", "build", study).seconds
            figures.append(Figure(f"`catalog build` for `qoe` under `{rule}`", seconds, "s", 30))
    return [*_scores(), *figures]


if __name__ == "__main__":
    report(measure())
