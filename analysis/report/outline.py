"""The report's order, what a reader must know first, and what was left out."""

from dataclasses import dataclass

from analysis.dataset.schema import RATINGS
from analysis.report.blocks import Finding, Label, Section
from analysis.report.sections import (
    arms,
    checks,
    clicks,
    leaving,
    models,
    ordinal,
    participants,
    ratings,
    screening,
)
from analysis.report.wording import counted, listed, name, number, sentence, span
from analysis.results import Results

FEW_PARTICIPANTS = 20
_RESTS_ON_ASSUMPTIONS = ("arms", "leaving", "ordinal")
_SIMULATED = Label("simulated", "Simulated data", "What the simulation gave")
_ALL_TESTS = Label("test", "Test data from bots or previews", "What the test sessions gave")
_SOME_TESTS = Label(
    "includes tests", "Data that includes bots or previews", "Findings, with test sessions"
)
_SECTIONS = (
    participants.flow,
    participants.answers,
    arms.arms,
    ratings.ratings,
    clicks.clicks,
    leaving.leaving,
    models.models,
    ordinal.ordinal,
    checks.estimates,
    checks.stalls,
    screening.screening,
)
_PARTS = {
    "arms": "Arm against arm",
    "chi_squared": "The chi-squared test",
    "qoe_map": "The map of QoE",
    "hit_ratio": "Hit ratio",
    "position_bias": "Position bias",
    "nudge_odds": "Clicks on nudged videos",
    "retention": "Retention",
    "abandonment": "Ratings of abandoned views",
    "models.all_rows": "Models of QoE",
    "models.outlier_rule": "Models of QoE under the outlier rule",
    "min_rule": "The test of min(QoS, interest)",
    "ordinal.all_rows": "The paper's ordinal model",
    "ordinal.outlier_rule": "The paper's ordinal model under the outlier rule",
    "estimates": "Estimates against ratings",
    "stalls": "Planned and delivered stalls",
    "screening": "Screening",
}


@dataclass(frozen=True)
class Outline:
    title: str
    label: Label | None
    totals: dict[str, str]
    cautions: list[Finding]
    assumptions: list[str]
    sections: list[Section]
    left_out: dict[str, str]


def outline(results: Results) -> Outline:
    sections = [section for build in _SECTIONS if (section := build(results))]
    simulated = results.about.source == "simulated"
    for section in sections:
        if simulated and section.key in _RESTS_ON_ASSUMPTIONS:
            section.findings = [_as_assumed(finding) for finding in section.findings]
    return Outline(
        results.about.title,
        _SIMULATED if simulated else _test_label(results),
        _totals(results, simulated),
        _cautions(results, simulated),
        results.about.assumptions,
        sections,
        _left_out(results),
    )


def _test_sessions(results: Results) -> int:
    return sum(results.flow.traits.get("kind", {}).get(kind, 0) for kind in ("preview", "bot"))


def _test_label(results: Results) -> Label | None:
    if not (tests := _test_sessions(results)):
        return None
    return _ALL_TESTS if tests == results.flow.total.sessions else _SOME_TESTS


def _as_assumed(finding: Finding) -> Finding:
    headline = finding.headline[0].lower() + finding.headline[1:]
    return Finding(f"Under the assumptions, {headline}", finding.detail)


def _totals(results: Results, simulated: bool) -> dict[str, str]:
    flow, totals = results.flow.total, {}
    if results.flow.participants_known:
        who = "Sessions" if _test_sessions(results) else "Participants"
        totals["Simulated viewers" if simulated else who] = number(flow.sessions, "count")
    totals["Views"] = number(flow.views, "count")
    if flow.completed + flow.abandoned:
        totals["Completed"] = number(flow.completed, "count")
    # A figure over all arms would describe none of them.
    by_arm = " by arm" * (len(results.groups) > 1)
    ratios = results.hit_ratio.by_arm.values() if results.hit_ratio else ()
    if hits := span((found.hit_ratio.mean for found in ratios), "share"):
        totals[f"Hit ratio{by_arm}"] = hits
    arm_means = results.arms.means.values() if results.arms else ()
    means = arm_means if by_arm else [results.ratings.all]
    if qoe := span(found["qoe"].mean for found in means if "qoe" in found):
        totals[f"Mean QoE{by_arm}"] = qoe
    return totals


def _cautions(results: Results, simulated: bool) -> list[Finding]:
    flow, cautions = results.flow, []

    def add(headline: str, detail: str) -> None:
        cautions.append(Finding(headline, detail))

    if simulated:
        add(
            "This is simulated data. No person took part.",
            "Every result follows from the viewer model and its assumptions. Intervals and "
            "p-values show the noise of the simulation, not how far real viewers may differ. "
            "qosrec simulate shows the arms over a range of what it assumes.",
        )
    if len(versions := flow.traits.get("version", {})) > 1:
        sizes = listed(f"{version} ({counted(n, 'session')})" for version, n in versions.items())
        changes = "They differ in their catalog or in settings that the data does not list."
        if changed := flow.changed_settings:
            more = [f"{len(changed) - 8} more"] if len(changed) > 8 else []
            changes = f"Their settings differ in {listed(changed[:8] + more)}."
        add(
            f"This report pools {len(versions)} versions of the study.",
            f"They are {sizes}. {changes} Every figure, table and finding that compares two arms "
            "uses only the versions that had both. To analyse one version, add --only version=ID.",
        )
    if tests := _test_sessions(results):
        add(
            f"Previews or bots make up {tests:,} of the {counted(flow.total.sessions, 'session')}.",
            "Their answers are in every result below, and say nothing about people.",
        )
    if flow.removed:
        removals = (f"{counted(r.sessions, 'session')} ({r.reason})" for r in flow.removed)
        detail = f"Left out: {listed(removals)}."
        if results.arms and any(r.after_treatment and r.sessions for r in flow.removed):
            detail += (
                " An arm may have caused what was filtered on, so the arms that remain are no "
                "longer a randomised comparison."
            )
        add("The data is filtered.", detail)
    if not flow.participants_known:
        add(
            "The table does not say who gave which rating.",
            "Each row counts as its own participant. If people rated several videos, the intervals "
            "are too narrow. Add a column named participant to mend that.",
        )
    elif flow.total.watched_any < FEW_PARTICIPANTS:
        add(
            f"Only {counted(flow.total.watched_any, 'session')} reached a video.",
            "Read this as a check that the study works. With so few, intervals are rough.",
        )
    return cautions


def _left_out(results: Results) -> dict[str, str]:
    missing = dict(results.left_out)
    for part in ("models", "ordinal"):
        if f"{part}.all_rows" in missing:
            missing.pop(f"{part}.outlier_rule", None)
    reasons = {label: missing[key] for key, label in _PARTS.items() if key in missing}
    found = results.ratings
    for rating in RATINGS:
        if not found.all[rating].n:
            reasons[f"Results on {name(rating)}"] = "no view has that rating"
        elif found.all[rating].participants > 1 and found.all[rating].low is None:
            reasons[f"Intervals and tests on {name(rating)}"] = (
                "every participant's mean is the same"
            )
    groups = {"low": found.low, "high": found.high}
    empty = [group for group, means in groups.items() if not any(m.n for m in means.values())]
    if empty:
        reasons["High against low QoS"] = (
            f"no rated view is known to be of {listed(empty, 'or')} QoS"
        )
    return {part: f"{sentence(reason)}." for part, reason in reasons.items()}
