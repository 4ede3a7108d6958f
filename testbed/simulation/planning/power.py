"""How many participants a planned study needs, for the tests that the report makes."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import nctdtr, stdtrit

from analysis import notes
from analysis.inference.clustered import ALPHA
from analysis.outputs import Kind, by_header, place_marks, result_file
from analysis.tables import write_csv
from testbed.errors import StudyError
from testbed.simulation.assumptions import scenarios
from testbed.simulation.experiment import Experiment
from testbed.simulation.measures import RATIOS, difference, ratio
from testbed.simulation.runs import ArmRun
from testbed.study.folder import Study
from testbed.study.inputs import named_inputs

# The report's outcomes, as the simulator's results.
OUTCOMES = {
    "qoe": "mean_qoe",
    "qos": "mean_qos",
    "interest": "mean_interest",
    "qor": "mean_qor",
    "hit_ratio": "hit_ratio",
    "completion": "retention",
}
NO_HARM = ("interest", "qor")
PILOT_SESSIONS, PYTHON_PILOT_SESSIONS = 200_000, 20_000
FEWEST, MOST = 5, 1_000_000


@dataclass(frozen=True)
class Need:
    """Participants for each arm: to pass one test alone, and with the report's correction.

    None means that no study of reasonable size would do, since the effect is absent or tiny.
    """

    arm: str
    scenario: str
    question: str
    effect: float | None
    per_arm: int | None
    per_arm_corrected: int | None


def participants_needed(
    experiment: Experiment,
    outcome: str = "qoe",
    power: float = 0.8,
    effect: float | None = None,
    margin: float = 0.3,
) -> list[Need]:
    """For a difference in `outcome`, and for showing that interest and qor lose under `margin`.

    Variances come from a large simulated study, with quitting and the correlation within a person.
    `effect` replaces the simulated difference with the smallest one that matters.
    """
    settings, reference = experiment.version.settings, experiment.reference
    if len(settings.arms) < 2:
        raise StudyError("Power compares arms, and this study has only one.")
    runs = _without_learners(experiment)
    others = [arm for arm in runs if arm != reference]
    is_slow = any(run.schedule.calls_python for run in runs.values())
    needs, pilot = [], PYTHON_PILOT_SESSIONS if is_slow else PILOT_SESSIONS
    for scenario in scenarios(settings.simulation):
        totals = {
            arm: run.assuming(scenario.changes).play(pilot, each_session=True).totals
            for arm, run in runs.items()
        }
        for arm in others:
            for name, harm in ((outcome, False), *((rating, True) for rating in NO_HARM)):
                pair, result = (totals[arm], totals[reference]), OUTCOMES[name]
                found = difference(*pair, result)
                value, noise = found.value or 0.0, found.se or 0.0
                if harm:
                    question, gap = f"{name} no worse by {margin:g}", value + margin
                    alpha, tests = ALPHA, len(NO_HARM) * (len(settings.arms) - 1)
                else:
                    value, noise = (value, noise) if effect is None else (effect, 0.0)
                    question, gap = f"difference in {name}", abs(value)
                    alpha, tests = ALPHA / 2, len(OUTCOMES) * (len(settings.arms) - 1)
                # A gap that this simulation cannot tell from zero gives no number.
                gap = gap if gap > 3 * noise else 0.0
                sizes = (_size(gap, pair, result, alpha / k, power) for k in (1, tests))
                needs.append(Need(arm, scenario.name, question, value, *sizes))
    return needs


def _without_learners(experiment: Experiment) -> dict[str, ArmRun]:
    runs = {arm: experiment.arm(arm) for arm in experiment.version.settings.arms}
    kept = {arm: run for arm, run in runs.items() if not run.policy.learns}
    why = (
        "A policy that learns has an effect that grows with the study, and its sessions are not "
        "independent. Simulate the size that you plan, with simulation.replicates."
    )
    if len(kept) < 2 or experiment.reference not in kept:
        raise StudyError(f"Power needs a reference and another arm that do not learn. {why}")
    for arm in runs.keys() - kept.keys():
        notes.tell(f"arms.{arm}", f"left out. {why}")
    return kept


def needs_file(out: Path, study: Path) -> AbstractContextManager[Path]:
    header = by_header([field.name for field in fields(Need)])
    kind = Kind("a power table", header, place_marks(study, out))
    return result_file(out, kind, named_inputs(Study.open(study)))


def write_needs(needs: list[Need], path: Path) -> None:
    write_csv(pl.DataFrame(needs), path)


def _size(
    gap: float, pair: tuple[np.ndarray, ...], result: str, alpha: float, power: float
) -> int | None:
    """The least n at which a one-sided t-test at `alpha` has this power."""
    variances = np.array([(ratio(totals, result).se or 0) ** 2 * len(totals) for totals in pair])
    if gap <= 0 or not variances.any():
        return None if gap <= 0 else FEWEST
    # Sessions of unequal length carry fewer degrees of freedom than their number.
    counts = np.concatenate([totals[RATIOS[result][1]] for totals in pair])
    evenness = counts.mean() ** 2 / np.mean(counts**2)
    sizes = np.unique(np.geomspace(FEWEST, MOST, 3000).astype(int))
    df = np.maximum(evenness * sizes - 1, 1) * variances.sum() ** 2 / np.square(variances).sum()
    shift = gap * np.sqrt(sizes / variances.sum())
    missed = np.nan_to_num(nctdtr(df, np.minimum(shift, 30), stdtrit(df, 1 - alpha)))
    enough = sizes[1 - missed >= power]
    return math.ceil(enough[0]) if len(enough) else None
