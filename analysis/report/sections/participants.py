"""Who took part, how their sessions ended, and what they answered."""

from analysis.measures.answers import Answers
from analysis.measures.flow import Flow
from analysis.report.blocks import Cell, Section, Table
from analysis.report.wording import Kind, Value, listed
from analysis.results import Results

_ENDINGS = {
    "watched_any": "Opened a video",
    "completed": "Completed",
    "abandoned": "Abandoned",
    "open": "Still open",
    "technical": "Ended by a technical failure",
}
_VIEWS = {
    "views": "Views",
    "rated_views": "Views with any rating",
    "fully_rated_views": "Views with every rating asked",
}
# Shown only where they happened.
_MISHAPS = {
    "empty_slates": "Views with an empty slate, so no QoR",
    "playback_errors": "Views kept though their video then failed",
    "overridden_views": "Views with a seek, a change of speed or a switch of video",
    "fallback_views": "Views that got the baseline because the policy failed or was late",
}
_WHEN = {"before": "Asked before the videos", "after": "Asked after the videos"}

Row = list[Value | Cell]


def arm_columns(results: Results) -> dict[str, Kind]:
    arms = results.flow.by_arm
    return {f"Arm {arm}": "count" for arm in arms} if len(arms) > 1 else {}


def flow(results: Results) -> Section:
    found = results.flow
    method = "A session is one participant's visit, and a view is one video in it. "
    if found.endings_inferred:
        method += (
            "The data does not say how sessions ended, so one that is shorter than the longest "
            "counts as abandoned."
        )
    elif results.hit_ratio:
        method += "A session that is still open, or that a failed video ended, is not abandoned."
    if found.withdrawn:
        method += " Withdrawn sessions are erased, so their count is the whole study's."
    title = "Simulated viewers" if results.about.source == "simulated" else "Participants"
    section = Section("flow", title, method)
    columns: dict[str, Kind] = {"Stage": "text", "All": "count", **arm_columns(results)}
    rows = [row[: len(columns)] for row in _flow_rows(found, bool(results.hit_ratio))]
    section.tables.append(Table("flow", "Participant flow.", columns, rows))
    for name, caption, headings, counts in (
        (
            "withdrawals",
            "Withdrawals by version and arm.",
            ("Version", "Arm"),
            found.withdrawn_by_arm,
        ),
        ("traits", "Sessions by trait.", ("Trait", "Value"), found.traits),
    ):
        rows = [[key, value, n] for key, values in counts.items() for value, n in values.items()]
        if rows:
            columns = {**dict.fromkeys(headings, "text"), "Sessions": "count"}
            section.tables.append(Table(name, caption, columns, rows, folded=True))
    return section


def _flow_rows(found: Flow, endings_known: bool) -> list[Row]:
    counts = [found.total, *found.by_arm.values()]

    def rows_of(labels: dict[str, str]) -> list[Row]:
        return [[label, *(getattr(c, field) for c in counts)] for field, label in labels.items()]

    rows: list[Row] = []
    if found.withdrawn:
        versions = found.withdrawn_by_arm.values()
        by_arm = (
            sum(v.get(arm, 0) for v in versions) if versions else None for arm in found.by_arm
        )
        rows.append(["Withdrew, and were erased", found.withdrawn, *by_arm])
    for removal in found.removed:
        by_arm = (removal.by_arm.get(arm, 0) for arm in found.by_arm)
        rows.append([f"Left out: {removal.reason}", removal.sessions, *by_arm])
    if found.participants_known:
        rows += rows_of({"sessions": "Sessions analysed"})
    if found.participants_known and endings_known:
        shares = (Cell(c.completion, "share") for c in counts)
        rows += [*rows_of(_ENDINGS), ["Completion, of those who completed or abandoned", *shares]]
    mishaps = {field: label for field, label in _MISHAPS.items() if getattr(found.total, field)}
    return rows + rows_of(_VIEWS | mishaps)


def answers(results: Results) -> Section | None:
    if results.answers is None:
        return None
    method = (
        "Sessions by the option that they chose. Shares are of those who answered. To analyse "
        "some of them, add --only QUESTION=OPTION."
    )
    choices = {name: found for name, found in results.answers.items() if found.counts}
    if free := [name for name in results.answers if name not in choices]:
        method += (
            f" The answers to {listed(f'“{name}”' for name in free)} are free text, which may "
            "identify people and is never in a report."
        )
    tables = [
        _answer_table(f"answers_{place}", name, found, arm_columns(results))
        for place, (name, found) in enumerate(choices.items(), 1)
    ]
    return Section("answers", "Answers to the study's questions", method, tables=tables)


def _answer_table(name: str, question: str, found: Answers, arms: dict[str, Kind]) -> Table:
    totals = {option: sum(by_arm.values()) for option, by_arm in found.counts.items()}
    answered = sum(totals.values())
    rows: list[Row] = [
        [option, total, total / answered if answered else None, *found.counts[option].values()]
        for option, total in totals.items()
    ]
    if missing := sum(found.unanswered.values()):
        rows.append(["(no answer)", missing, None, *found.unanswered.values()])
    asked = _WHEN.get(found.when or "", "Asked")
    caption = f"{asked} ({question}): {found.text}" if found.text != question else f"{question}."
    columns: dict[str, Kind] = {"Answer": "text", "All": "count", "Share": "share", **arms}
    return Table(name, caption, columns, [row[: len(columns)] for row in rows])
