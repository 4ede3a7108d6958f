"""Did the study do what it set out to? Delivered stalls, and the recommender's estimates."""

from typing import Any

from matplotlib.axes import Axes

from analysis.measures.estimates import Accuracy
from analysis.measures.stalls import Lengths, Stalls
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.sections.arms import arm_styles
from analysis.report.wording import NAMES, Value, counted, name, number, span, with_interval
from analysis.results import Results
from analysis.sample.playback import NOTICEABLE_BUFFERING_MS

_STALL_ROWS = {
    "views": "Views",
    "views_with_a_stall": "Views with a stall",
    "due_stalls": "Stalls due",
    "delivered_stalls": "Stalls delivered",
    "views_as_planned": "Views with the planned number",
    "due_switches": "Switches of quality due",
    "delivered_switches": "Switches of quality shown",
    "waits_cut_short": "Views that ended during a wait",
    "views_with_buffering": f"Views with {NOTICEABLE_BUFFERING_MS} ms or more of natural buffering",
}
_ESTIMATE_NAMES = {
    "estimated_qos": "Estimated QoS",
    "estimated_interest": "Estimated interest",
    "score": "Score",
}


def stalls(results: Results) -> Section | None:
    found = results.stalls
    if found is None:
        return None
    method = (
        f"Counts over the {counted(found.all.views, 'view')} whose stalls were recorded. A stall "
        "is due if it was planned within the content that was played."
    )
    if found.all.due_stalls is None:
        method += " This data does not record the plan, so only delivered stalls are shown."
    if results.about.source == "simulated":
        method += " In a simulation no player runs, so this checks no browser."
    section = Section("stalls", "Planned and delivered stalls", method)
    groups = (found.uncached, found.cached, found.all)
    section.tables.append(
        Table(
            "stalls",
            "Stalls by cache state.",
            {"Measure": "text", "Uncached": "count", "Cached": "count", "All": "count"},
            [
                [label, *(getattr(group, field) for group in groups)]
                for field, label in _STALL_ROWS.items()
                if getattr(found.all, field) is not None
                # Older data has no such column, so a zero would claim too much.
                and (field != "waits_cut_short" or found.all.waits_cut_short)
            ],
        )
    )
    if found.lengths:
        section.tables.append(_length_table(found.lengths))
        section.method += " A wait that was cut short is counted, and its length is not compared."
    if results.about.source != "simulated" and found.all.due_stalls:
        section.findings.append(_stall_finding(found))
    if due := found.all.due_switches:
        shown = counted(found.all.delivered_switches or 0, "change")
        detail = "Each is counted from the first frame that the browser presented in it."
        section.findings.append(
            Finding(f"The player showed {shown} of quality, against {due:,} due.", detail)
        )
    return section


def _length_table(lengths: list[Lengths]) -> Table:
    rows: list[list[Value]] = [
        [
            "Stall" if item.wait == "stall" else "Start-up",
            item.arm,
            item.version,
            item.views,
            item.planned_ms,
            *(item.error_ms[key] for key in ("median", "p5", "p95")),
        ]
        for item in lengths
    ]
    return Table(
        "wait_lengths",
        "Planned length of a wait, and delivered minus planned length over views, in ms. The plan "
        "is a dash where it differs from view to view.",
        {
            **dict.fromkeys(["Wait", "Arm", "Version"], "text"),
            **dict.fromkeys(["Views", "Planned", "Median error"], "count"),
            **dict.fromkeys(["5th percentile", "95th percentile"], "count"),
        },
        rows,
    )


def _stall_finding(found: Stalls) -> Finding:
    whole, uncached = found.all, found.uncached
    detail = (
        f"The number matched the plan in {whole.views_as_planned:,} of "
        f"{counted(whole.views, 'view')}."
    )
    if errors := found.length_error_ms:
        median, short, long = (number(errors[key], "count") for key in ("median", "p5", "p95"))
        detail += (
            f" Delivered minus planned length was a median {median} ms a stall, and {short} to "
            f"{long} ms in nine views out of ten."
        )
    if missed := uncached.views - uncached.views_with_a_stall:
        detail += f" {missed:,} of {counted(uncached.views, 'uncached view')} had no stall at all."
    if noisy := found.cached.views_with_buffering:
        detail += f" Natural buffering disturbed {counted(noisy, 'cached view')}."
    delivered = counted(whole.delivered_stalls, "stall")
    return Finding(f"The player delivered {delivered}, against {whole.due_stalls:,} due.", detail)


def estimates(results: Results) -> Section | None:
    found = results.estimates
    if found is None:
        return None
    section = Section(
        "estimates",
        "Estimates against ratings",
        "Each video chosen from a slate is paired with what the policy expected of it (up to "
        f"{max(item.n for item in found):,} views in an arm). Only chosen videos are rated, and "
        "the policy offers those that it expects most of, so this says little about those that it "
        "passed over. Bias is estimate minus rating. The constant guess is the median rating. "
        "A score need not be in stars, so only its rank correlation with QoE is given.",
    )
    for estimate in _ESTIMATE_NAMES:
        if own := [item for item in found if item.estimate == estimate]:
            section.figures.append(_calibration_figure(own, arm_styles(results)))
    section.tables.append(
        Table(
            "estimates",
            "The policy's estimates against the ratings then given, with 95% intervals.",
            {
                "Estimate": "text",
                "Arm": "text",
                "MAE": "number",
                "Constant guess": "number",
                "Bias": "signed",
                "Spearman": "number",
                "n": "count",
            },
            [
                [_ESTIMATE_NAMES[a.estimate], a.arm, a.mae, a.constant_mae, a.bias, a.spearman, a.n]
                for a in found
            ],
        )
    )
    if in_stars := [item for item in found if item.mae]:
        section.findings.append(_estimate_finding(in_stars))
    return section


def _calibration_figure(found: list[Accuracy], styles: dict[str, Any]) -> Figure:
    estimate, rating = found[0].estimate, found[0].rating

    def draw(axes: Axes) -> None:
        if estimate != "score":
            axes.plot([1, 5], [1, 5], ":", color=charts.GREY)
        for item in found:
            places = [part.estimate for part in item.calibration]
            means = [part.rating for part in item.calibration]
            charts.curve(axes, places, means, item.arm, **styles[item.arm])
        axes.set(xlabel=_ESTIMATE_NAMES[estimate], ylabel=f"{NAMES[rating]} rating (stars)")
        axes.set(ylim=(0.9, 5.1), yticks=charts.STARS)
        charts.legend(axes)

    caption = (
        f"Mean {name(rating)} rating in groups of views with like estimates, with 95% intervals."
    )
    return Figure(f"calibration_{rating}", caption, draw)


def _estimate_finding(found: list[Accuracy]) -> Finding:
    errors = span(item.mae.mean for item in found if item.mae)
    shown = found if len(found) <= 4 else []
    detail = " ".join(
        f"In {item.arm}, {name(item.rating)} was off by {with_interval(item.mae, unit='stars')}, "
        f"against {number(item.constant_mae)} for a constant guess."
        for item in shown
    )
    return Finding(
        f"The recommender's estimates missed the ratings by {errors} stars on average.",
        f"{detail} Only videos that viewers chose were rated.".strip(),
    )
