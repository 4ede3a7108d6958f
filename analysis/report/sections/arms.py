"""Arm against arm."""

from typing import Any

from matplotlib.axes import Axes

from analysis.dataset.schema import RATINGS
from analysis.inference.clustered import Estimate
from analysis.measures.arms import SHARES, Arms, Comparison, Equivalence
from analysis.report import charts
from analysis.report.blocks import Cell, Figure, Finding, Section, Table
from analysis.report.wording import (
    NAMES,
    Kind,
    Value,
    higher_or_lower,
    is_clear,
    listed,
    name,
    number,
    sentence,
    with_interval,
)
from analysis.results import Results
from analysis.sample.groups import Group

_VERDICTS = {
    "equivalent": "was within {margin} stars of {reference}",
    "no worse": "was not {margin} stars lower than in {reference}, and may be higher",
    "worse": "was more than {margin} stars lower than in {reference}",
    "inconclusive": "may be {margin} stars or more below {reference}",
    "not estimable": "cannot be tested",
}


def arms(results: Results) -> Section | None:
    found = results.arms
    if found is None:
        return None
    sizes = listed(f"{label} {group.sessions:,}" for label, group in results.groups.items())
    tests = sum(item.adjusted_p is not None for item in found.comparisons)
    note = version_note(results)
    section = Section(
        "arms",
        "Arm against arm",
        f"Sessions: {sizes}.{note} Each arm is compared with {found.reference} by a t-test on "
        f"means over views, clustered by participant. Holm's method corrects for every test "
        f"({tests} here), so an interval may exclude zero while its adjusted p does not pass 0.05. "
        "Cohen's d divides by the pooled standard deviation of single ratings. Completion is the "
        "share who completed, of those who completed or abandoned. Equivalence is two one-sided "
        f"tests at 5% with a margin of {found.margin:g} stars, corrected for the number of arms. "
        "Those who leave early rate fewer videos, so the differences are also given with each "
        "participant weighted equally.",
    )
    for arm in dict.fromkeys(item.arm for item in found.comparisons):
        section.findings.append(_difference_finding(found, arm, results.groups))
        tested = [item for item in found.equivalence if item.arm == arm]
        if any(item.verdict != "not estimable" for item in tested):
            section.findings.append(_harm_finding(found, tested))
    if any(item.outcome in RATINGS for item in found.comparisons):
        section.figures += _figures(found, arm_styles(results), note)
    section.tables += _tables(found, note)
    return section


def _difference(item: Comparison, value: Value) -> Cell:
    return Cell(value, "points" if item.outcome in SHARES else "signed")


def _level(found: Arms) -> str:
    return f"{100 * found.equivalence[0].level:.3g}%" if found.equivalence else ""


def version_note(results: Results) -> str:
    """Says which groups stand for only some of their arm's sessions. It starts with a space."""
    parts = [
        f"{label} has version{'s' * (len(group.versions) > 1)} {listed(group.versions)} only"
        for label, group in results.groups.items()
        if not group.whole_arm
    ]
    return f" To compare like with like, {'; '.join(parts)}." if parts else ""


def arm_styles(results: Results) -> dict[str, Any]:
    """Each arm's and group's colour and marker, the same in every figure. References are grey."""
    reference = results.arms.reference if results.arms else None
    arms = {arm: arm for arm in results.flow.by_arm}
    arms |= {label: group.arm for label, group in results.groups.items()}
    order = sorted(arms, key=lambda label: arms[label] == reference)
    return {
        label: charts.style(index, charts.GREY if arms[label] == reference else None)
        for index, label in enumerate(order)
    }


def _outcomes(found: Arms) -> list[str]:
    return list(next(iter(found.means.values())))


def _figures(found: Arms, styles: dict[str, Any], note: str) -> list[Figure]:
    shown = [rating for rating in RATINGS if rating in _outcomes(found)]
    rows, order = [NAMES[rating] for rating in shown], [g for g in styles if g in found.means]

    def means(axes: Axes) -> None:
        series = {group: [found.means[group][rating] for rating in shown] for group in order}
        charts.dots(axes, rows, series, "Mean rating (stars)", [styles[g] for g in series])
        charts.star_scale(axes)

    def differences(axes: Axes) -> None:
        series: dict[str, list[Estimate]] = {}
        for item in found.comparisons:
            if item.outcome in shown:
                series.setdefault(item.arm, []).append(item.difference)
        axes.axvspan(-found.margin, found.margin, color="#eef1f5", zorder=0)
        axes.axvline(0, color=charts.GREY, linewidth=1)
        label = "Difference from the reference (stars)"
        charts.dots(axes, rows, series, label, [styles[arm] for arm in series])

    height = charts.dots_height(len(rows), len(order))
    caption = (
        f"Each arm minus {found.reference}, with 95% intervals. The band is the margin of "
        f"{found.margin:g} stars."
    )
    return [
        Figure("arm_means", f"Mean ratings by arm, with 95% intervals.{note}", means, height),
        Figure("arm_differences", caption, differences, height),
    ]


def _tables(found: Arms, note: str) -> list[Table]:
    lead: dict[str, Kind] = {"Outcome": "text", "Arm": "text"}
    units = "in stars, or percentage points for hit ratio and completion"
    differences = Table(
        "arm_differences",
        f"Each arm minus {found.reference}, {units}, with 95% intervals.{note}",
        {**lead, "Difference": "signed", "Adjusted p": "p", "Cohen's d": "signed"},
        [
            [NAMES[c.outcome], c.arm, _difference(c, c.difference), c.adjusted_p, c.cohens_d]
            for c in found.comparisons
        ],
    )
    equivalence = Table(
        "equivalence",
        f"Did an arm do harm? Differences from {found.reference} with {_level(found)} intervals, "
        f"against a margin of {found.margin:g} stars.",
        {**lead, "Difference": "signed", "Verdict": "text", "p equivalent": "p", "p no worse": "p"},
        [
            [NAMES[e.rating], e.arm, e.difference, e.verdict, e.p_equivalent, e.p_no_worse]
            for e in found.equivalence
        ],
    )
    means = Table(
        "arm_means",
        f"Means by arm, with 95% intervals.{note}",
        {**lead, "Mean": "number", "n": "count", "Participants": "count"},
        [
            [NAMES[o], arm, Cell(m, "share" if o in SHARES else "number"), m.n, m.participants]
            for o in _outcomes(found)
            for arm, m in ((arm, means[o]) for arm, means in found.means.items())
        ],
        folded=True,
    )
    checks = Table(
        "arm_checks",
        "The same differences with unadjusted p, with intervals that hold all at once "
        "(Bonferroni), and with each participant weighted equally.",
        {**lead, "Unadjusted p": "p", "Simultaneous": "signed", "Equal weights": "signed"},
        [
            [NAMES[c.outcome], c.arm, c.difference.p]
            + [_difference(c, value) for value in (c.simultaneous, c.per_participant)]
            for c in found.comparisons
        ],
        folded=True,
    )
    versions = Table(
        "arm_differences_by_version",
        f"Each arm minus {found.reference} within each version of the study, {units}.",
        {**lead, "Version": "text", "Difference": "signed", "Adjusted p": "p"},
        [
            [NAMES[c.outcome], c.arm, version, _difference(c, c.difference), c.adjusted_p]
            for version, comparisons in found.by_version.items()
            for c in comparisons
            if c.difference.value is not None
        ],
    )
    return [table for table in (differences, equivalence, versions, means, checks) if table.rows]


def _difference_finding(found: Arms, arm: str, groups: dict[str, Group]) -> Finding:
    own = [c for c in found.comparisons if c.arm == arm and c.adjusted_p is not None]
    if not own:
        return Finding(
            f"Arm {arm} cannot be compared with {found.reference}.",
            "A comparison needs two participants in each arm, in the same version of the study, "
            "and answers that vary.",
        )
    clear = [c for c in own if is_clear(c.adjusted_p)]
    detail = " ".join(
        f"{sentence(name(c.outcome))} differed by "
        + (
            with_interval(c.difference, "points", "percentage points")
            if c.outcome in SHARES
            else with_interval(c.difference, "signed", "stars")
        )
        + "."
        for c in own
        if c in clear or c.outcome == "qoe"
    )
    if unclear := [name(c.outcome) for c in own if c not in clear]:
        detail += (
            f" After correcting for multiple tests there is no clear difference in "
            f"{listed(unclear, 'or')}, which does not show that there is none."
        )
    untested = (c for c in found.comparisons if c.arm == arm and c.adjusted_p is None)
    if names := [name(c.outcome) for c in untested]:
        detail += f" There is too little data or variation to test {listed(names, 'or')}."
    group = groups[arm]
    if group.against and not (group.whole_arm and groups[group.against].whole_arm):
        detail += f" This uses only the versions that had both arms: {listed(group.versions)}."
    if not clear:
        return Finding(f"Arm {arm} did not clearly differ from {found.reference}.", detail.strip())
    sides = {
        side: [name(c.outcome) for c in clear if higher_or_lower(c.difference) == side]
        for side in ("higher", "lower")
    }
    changes = ", and ".join(f"{side} in {listed(names)}" for side, names in sides.items() if names)
    return Finding(f"Compared with {found.reference}, arm {arm} was {changes}.", detail)


def _harm_finding(found: Arms, tested: list[Equivalence]) -> Finding:
    arm, margin = tested[0].arm, f"{found.margin:g}"
    harmed = [name(item.rating) for item in tested if item.verdict == "worse"]
    doubted = [name(e.rating) for e in tested if e.verdict in ("inconclusive", "not estimable")]
    if harmed:
        headline = f"Arm {arm} lost more than {margin} stars of {listed(harmed)}."
    elif doubted:
        headline = f"The data cannot rule out that arm {arm} harms {listed(doubted, 'or')}."
    else:
        spared = listed((name(item.rating) for item in tested), "or")
        headline = f"Arm {arm} did not lose as much as {margin} stars of {spared}."
    sentences = []
    for item in tested:
        verdict = _VERDICTS[item.verdict].format(margin=margin, reference=found.reference)
        low, high = (number(end, "signed") for end in (item.difference.low, item.difference.high))
        interval = (
            "" if item.difference.low is None else f" ({_level(found)} interval {low} to {high})"
        )
        sentences.append(f"{sentence(name(item.rating))} {verdict}{interval}.")
    return Finding(headline, " ".join(sentences))
