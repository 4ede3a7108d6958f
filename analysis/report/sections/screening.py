"""Flagged sessions, and the main results without them."""

from analysis.dataset.schema import RATINGS
from analysis.measures.arms import SHARES
from analysis.measures.sensitivity import Screening, Unflagged
from analysis.report.blocks import Cell, Finding, Section, Table
from analysis.report.sections.participants import arm_columns
from analysis.report.wording import NAMES, Kind, Value, counted, is_clear, listed, name
from analysis.results import Results
from analysis.sample.screening import RULES


def screening(results: Results) -> Section | None:
    found, arms = results.screening, arm_columns(results)
    if found is None:
        return None
    section = Section(
        "screening",
        "Screening",
        f"Fixed rules, applied to {counted(results.flow.total.sessions, 'session')}. A flag "
        "removes nobody: careful people can meet a rule, and a stall can cause the very behaviour "
        "that is flagged. A dash marks a rule that this data cannot check.",
    )
    rules = {RULES[rule]: counts for rule, counts in found.flags.items()}
    rows = [
        [rule, sum(counts.values()) if counts else None]
        + [counts[arm] if counts else None for arm in (results.flow.by_arm if arms else ())]
        for rule, counts in (rules | {"Any flag": found.flagged_by_arm}).items()
    ]
    columns: dict[str, Kind] = {"Rule": "text", "All": "count", **arms}
    section.tables.append(Table("screening", "Sessions flagged by each rule.", columns, rows))
    if found.without_flagged:
        section.tables.append(_side_by_side(results, found.without_flagged))
    if found.flagged:
        section.findings.append(_screening_finding(results, found))
    return section


def _side_by_side(results: Results, rest: Unflagged) -> Table:
    ratings = results.ratings
    pairs: list[tuple[str, Kind, Value, Value]] = []
    for rating in RATINGS:
        label = NAMES[rating]
        pairs += [
            (f"{label}, low QoS", "number", ratings.low[rating], rest.low[rating]),
            (f"{label}, high QoS", "number", ratings.high[rating], rest.high[rating]),
        ]
    for arm, ratios in results.hit_ratio.by_arm.items() if results.hit_ratio else ():
        label = f"Hit ratio, {arm}" if len(results.groups) > 1 else "Hit ratio"
        pairs.append((label, "share", ratios.hit_ratio, rest.hit_ratio[arm]))
    if arms := results.arms:
        for whole, part in zip(arms.comparisons, rest.comparisons, strict=True):
            label = f"{NAMES[whole.outcome]}, {whole.arm} minus {arms.reference}"
            kind: Kind = "points" if whole.outcome in SHARES else "signed"
            pairs.append((label, kind, whole.difference, part.difference))
    return Table(
        "without_flagged",
        "The main results with and without the flagged sessions, with 95% intervals.",
        {"Result": "text", "All sessions": "number", "Without flagged": "number"},
        [[label, Cell(a, kind), Cell(b, kind)] for label, kind, a, b in pairs],
    )


def _screening_finding(results: Results, found: Screening) -> Finding:
    sessions, rest = results.flow.total.sessions, found.without_flagged
    headline = f"Screening flagged {found.flagged:,} of {counted(sessions, 'session')}."
    if rest is None:
        return Finding(headline, "No unflagged session is left to compare with.")
    shifts = [
        abs((whole[rating].mean or 0) - (part[rating].mean or 0))
        for whole, part in ((results.ratings.low, rest.low), (results.ratings.high, rest.high))
        for rating in RATINGS
        if part[rating].n
    ]
    detail = "Flagged sessions are included in every result."
    if shifts:
        most = max(*shifts, 0.01)
        detail += f" Without them, mean ratings by QoS move by at most {most:.2f} stars."
    if arms := results.arms:
        changed = [
            f"{name(whole.outcome)} in {whole.arm}"
            for whole, part in zip(arms.comparisons, rest.comparisons, strict=True)
            if is_clear(whole.adjusted_p) != is_clear(part.adjusted_p)
        ] + [
            f"equivalence of {name(whole.rating)} in {whole.arm}"
            for whole, part in zip(arms.equivalence, rest.equivalence, strict=True)
            if whole.verdict != part.verdict
        ]
        if changed:
            detail += f" Leaving them out changes the verdict on {listed(changed)}."
        else:
            detail += " No verdict on the arms changes."
    return Finding(headline, detail)
