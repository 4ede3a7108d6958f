"""A report as a kind of result: how the guard knows an earlier one."""

import re
from contextlib import suppress
from pathlib import Path

from analysis.dataset.earlier import study_marks
from analysis.dataset.manifest import About
from analysis.outputs import Earlier, Kind
from analysis.outputs.kinds import json_object

REPORT, RESULTS, QOE_MODEL = "report.html", "results.json", "qoe_model.json"
_OWN_FILE = re.compile(r"report\.html|qoe_model\.json|figures/\w+\.(png|pdf)|tables/\w+\.(csv|tex)")
_CLOCK_SLACK_S = 2


def report_kind(about: About) -> Kind:
    return Kind("a report", _listed_in_results, study_marks(about), [RESULTS, REPORT, QOE_MODEL])


def _listed_in_results(folder: Path) -> Earlier | None:
    """Of a report with no receipt. Its results were written last, so a later file was edited."""
    results = json_object(folder / RESULTS)
    with suppress(KeyError, TypeError, AttributeError):
        marks = study_marks(About(**results["about"]))
        written = (folder / RESULTS).stat().st_mtime + _CLOCK_SLACK_S
        files: dict[str, list[str]] = {RESULTS: []}
        for name in filter(_OWN_FILE.fullmatch, results["files"]):
            if (folder / name).exists():
                files[name] = ["unknown"] if (folder / name).stat().st_mtime > written else []
        return Earlier(files, marks)
    return None
