"""Participant flow and screening."""

from analysis.dataset.schema import RATINGS
from analysis.measures.arms import SHARES
from analysis.measures.sensitivity import Screening, Unflagged
from analysis.report.blocks import Cell, Finding, Section, Table
from analysis.report.wording import NAMES, Kind, Value, counted, is_clear, listed, name
from analysis.results import Results
from analysis.sample.screening import RULES

_FLOW_ROWS = {
    "sessions": "Sessions analysed",
    "watched_any": "Opened a video",
    "completed": "Completed",
    "abandoned": "Abandoned",
    "open": "Still open",
    "technical": "Ended by a technical failure",
    "views": "Views",
    "rated_views": "Views with any rating",
    "fully_rated_views": "Views with all four ratings",
}


def _arm_columns(results: Results) -> dict[str, Kind]:
    arms = results.flow.by_arm
    return {f"Arm {arm}": "count" for arm in arms} if len(arms) > 1 else {}


def flow(results: Results) -> Section:
    found, arms = results.flow, _arm_columns(results)
    counts = [found.total, *(found.by_arm.values() if arms else ())]
    fields = list(_FLOW_ROWS)
    if not found.participants_known:
        fields = fields[-3:]
    elif not results.hit_ratio:
        fields = [fields[0], *fields[-3:]]
    gone = {"Withdrew, and were erased": found.withdrawn} if found.withdrawn else {}
    gone |= {f"Left out: {removal.reason}": removal.sessions for removal in found.removed}
    rows: list[list[Value]] = [[why, count, *(None for _ in arms)] for why, count in gone.items()]
    rows += [[_FLOW_ROWS[field], *(getattr(c, field) for c in counts)] for field in fields]
    method = "A session is one participant's visit, and a view is one video in it. "
    if found.endings_inferred:
        method += (
            "The data does not say how sessions ended, so one that is shorter than the longest "
            "counts as abandoned."
        )
    elif results.hit_ratio:
        method += "A session that is still open, or that a failed video ended, is not abandoned."
    title = "Simulated viewers" if results.about.source == "simulated" else "Participants"
    section = Section("flow", title, method)
    caption = "Participant flow."
    section.tables.append(Table("flow", caption, {"Stage": "text", "All": "count", **arms}, rows))
    traits: list[list[Value]] = [
        [trait, value, sessions]
        for trait, values in found.traits.items()
        for value, sessions in values.items()
    ]
    if traits:
        columns: dict[str, Kind] = {"Trait": "text", "Value": "text", "Sessions": "count"}
        section.tables.append(Table("traits", "Sessions by trait.", columns, traits, folded=True))
    return section


def screening(results: Results) -> Section | None:
    found, arms = results.screening, _arm_columns(results)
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
    if results.hit_ratio:
        pairs.append(("Hit ratio", "share", results.hit_ratio.overall.hit_ratio, rest.hit_ratio))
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
        detail += f" Without them, mean ratings by QoS move by up to {max(shifts):.2f} stars."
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
