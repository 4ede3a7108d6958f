"""Retention by step and arm, and the ratings of abandoned views."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis.measures.abandonment import WAITS, Abandonment, Step, Waits
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.sections.arms import arm_styles, version_note
from analysis.report.wording import (
    NAMES,
    Kind,
    counted,
    higher_or_lower,
    is_clear,
    listed,
    name,
    with_interval,
)
from analysis.results import Results

_WAIT_NAMES = {"startup": "start-up", "stall": "a stall", "buffering": "buffering"}


def leaving(results: Results) -> Section | None:
    if results.retention is None:
        return None
    section = Section(
        "leaving",
        "Retention and abandonment",
        "Retention is the Kaplan-Meier estimate. A session that is still open, or that a failed "
        "video ended, counts up to its last finished step.",
    )
    if any(steps[0].step == 0 for steps in results.retention.values()):
        section.method += " Step 0 is all that comes before the first video."
    note = version_note(results)
    section.figures.append(_retention_figure(results.retention, arm_styles(results), note))
    section.tables.append(
        Table(
            "retention",
            f"Retention by arm and step, with 95% intervals.{note}",
            {
                "Arm": "text",
                "Step": "count",
                "Reached": "count",
                "Left": "count",
                "Stayed": "share",
            },
            [
                [arm, step.step, step.at_risk, step.left, step.stayed]
                for arm, steps in results.retention.items()
                for step in steps
            ],
            folded=True,
        )
    )
    if found := results.abandonment:
        section.method += (
            f" An abandoned view is the last of an abandoned session ({found.abandoned_views:,} "
            "here), and counts for the ratings given before leaving. It is compared with views "
            "after which viewers went on or finished, weighted to the same mix of step, arm and "
            "version, with Holm's correction. First videos come from the "
            "trending list and are mostly cached, so each test is also made without them."
        )
        if not results.about.notes.get("logs_the_view_left", True):
            section.method += (
                " These logs do not hold the video on which someone really left, only the last "
                "one that they submitted."
            )
        section.figures.append(_abandonment_figure(found))
        section.tables[:0] = _abandonment_tables(found)
        section.findings += _findings(found)
    if waits := results.waits_cut_short:
        section.method += (
            " A wait that someone did not sit through counts as met, and as low QoS if it was a "
            "stall, buffering or a slow start."
        )
        section.tables.insert(0, _waits_table(waits))
        section.findings += _waits_findings(list(waits.values()))
    return section


def _retention_figure(
    retention: dict[str, list[Step]], styles: dict[str, Any], note: str
) -> Figure:
    def draw(axes: Axes) -> None:
        for index, (arm, steps) in enumerate(retention.items()):
            shift = (index - (len(retention) - 1) / 2) * min(0.06, 0.4 / len(retention))
            places = np.array([step.step for step in steps]) + shift
            charts.curve(axes, places, [step.stayed for step in steps], arm, **styles[arm])
        axes.set(xlabel="Step", ylabel="Sessions that got past the step", ylim=(0, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        charts.percent(axes)
        if len(retention) > 1:
            charts.legend(axes)

    return Figure("retention", f"Retention by step, with 95% intervals.{note}", draw, 3.4)


def _abandonment_figure(found: Abandonment) -> Figure:
    every, later = found.every_step.values(), found.after_first.values()

    def draw(axes: Axes) -> None:
        series = {
            "Continued": [row.continued for row in every],
            "Abandoned": [row.abandoned for row in every],
            "Continued later": [row.continued for row in later],
            "Abandoned later": [row.abandoned for row in later],
        }
        colours = charts.coloured(charts.BLUE, charts.RED, charts.SKY, charts.ORANGE)
        rows = [NAMES[rating] for rating in found.every_step]
        charts.dots(axes, rows, series, "Mean rating (stars)", colours)
        charts.star_scale(axes)

    caption = (
        "Mean ratings by what followed the view, with 95% intervals. Later means after step 1."
    )
    return Figure("abandonment", caption, draw, 3.4)


def _abandonment_tables(found: Abandonment) -> list[Table]:
    cases = [
        (NAMES[rating], steps, row)
        for steps, rows in (("all", found.every_step), ("later", found.after_first))
        for rating, row in rows.items()
    ]
    lead: dict[str, Kind] = {"Rating": "text", "Steps": "text", "Abandoned": "number"}
    continued = Table(
        "abandoned_against_continued",
        "Abandoned against continued views, with 95% intervals. Later means after step 1.",
        {
            **lead,
            "Continued": "number",
            "Difference": "signed",
            "Adjusted p": "p",
            "n abandoned": "count",
            "n continued": "count",
        },
        [
            [
                *case,
                r.abandoned,
                r.continued,
                r.difference,
                r.adjusted_p,
                r.abandoned.n,
                r.continued.n,
            ]
            for *case, r in cases
        ],
    )
    paper = Table(
        "abandoned_against_all",
        "The paper's procedure: Student's t-test of abandoned views against all views of every "
        "step. It treats views as independent, compares a part with its whole and is unadjusted.",
        {**lead, "All views": "number", "t": "signed", "p": "p", "n all": "count"},
        [
            [*case, r.paper_abandoned, r.all.mean, r.paper_t, r.paper_p, r.all.n]
            for *case, r in cases
        ],
        folded=True,
    )
    return [continued, paper]


def _waits_table(by_arm: dict[str, Waits]) -> Table:
    return Table(
        "waits_cut_short",
        "Those who left during a video, rated or not, and waits that were cut short.",
        {
            "Arm": "text",
            "Left during a video": "count",
            "Had met low QoS in it": "count",
            **{f"Left during {_WAIT_NAMES[wait]}": "count" for wait in WAITS},
            "Went on during a wait": "count",
        },
        [
            [arm, w.left, w.met_low_qos, *(w.left_during[wait] for wait in WAITS), w.went_on_during]
            for arm, w in by_arm.items()
        ],
    )


def _waits_findings(arms: list[Waits]) -> list[Finding]:
    during = {wait: sum(arm.left_during[wait] for arm in arms) for wait in WAITS}
    if not (waiting := sum(during.values())):
        return []
    left, met = sum(arm.left for arm in arms), sum(arm.met_low_qos for arm in arms)
    kinds = listed(f"{n:,} during {_WAIT_NAMES[wait]}" for wait, n in during.items() if n)
    return [
        Finding(
            f"{waiting:,} of the {left:,} who left during a video did so while waiting for it.",
            f"That is {kinds}. In all, {met:,} had met low QoS in that video. This does not show "
            "that the wait made them leave.",
        )
    ]


def _findings(found: Abandonment) -> list[Finding]:
    # First videos differ in QoS and in how often people leave, so only later steps are claimed.
    tested = {r: row for r, row in found.after_first.items() if row.adjusted_p is not None}
    if not tested:
        return []
    clear = {rating: row for rating, row in tested.items() if is_clear(row.adjusted_p)}
    if clear:
        sides = (f"{higher_or_lower(row.difference)} on {name(r)}" for r, row in clear.items())
        headline = f"Those who left at step 2 or later rated their last video {listed(sides)}."
    else:
        headline = "Those who left at step 2 or later gave no clearly different ratings."
    detail = "Against views of the same step and arm after which viewers stayed: " + "; ".join(
        f"{name(rating)} {with_interval(row.difference, 'signed', 'stars')}"
        for rating, row in tested.items()
        if rating in clear or rating in ("interest", "qos")
    )
    rated = max(row.abandoned.n for row in tested.values())
    detail += f". This rests on {counted(rated, 'rated abandonment')} and does not show a cause."
    return [Finding(headline, detail)]
