"""Ratings by QoS, the chi-squared test and the map of QoE."""

from matplotlib.axes import Axes

from analysis.dataset.schema import RATINGS
from analysis.measures.ratings import ArmPlayback, CacheState, ChiSquared, QoeMap, Ratings
from analysis.report import charts
from analysis.report.blocks import Cell, Figure, Finding, Section, Table
from analysis.report.sections.arms import version_note
from analysis.report.wording import (
    NAMES,
    Kind,
    Value,
    counted,
    higher_or_lower,
    is_clear,
    name,
    number,
    sentence,
    tiny_p,
    with_interval,
)
from analysis.results import Results
from analysis.sample.playback import NOTICEABLE_BUFFERING_MS, SLOW_START_MS

_GROUPINGS = {
    "cache": "High QoS means that the video was cached, since this data does not record in full "
    "what each view delivered.",
    "playback": f"A view has low QoS if it stalled, buffered for {NOTICEABLE_BUFFERING_MS} ms or "
    f"more, took {SLOW_START_MS / 1000:g} s or more to start, or had a lowered picture, whether or "
    "not it was cached. A wait that was cut short counts. Whoever watches longer meets more "
    "stalls, so the ratings are also given by cache state.",
}
_TABLE_1 = {"cache": "the paper's Table 1", "playback": "grouped by what each view delivered"}
_IMPAIRMENT_ROWS = {
    "stalled": "With a stall or buffering",
    "slow_start": "With a slow start",
    "lowered_picture": "With a lowered picture",
}


def ratings(results: Results) -> Section | None:
    found = results.ratings
    given = [rating for rating, mean in found.all.items() if mean.n]
    if not given:
        return None
    section = Section(
        "ratings",
        "Ratings by QoS",
        f"Means over {counted(results.flow.total.rated_views, 'rated view')}; a view counts for "
        f"the ratings that it has. {_GROUPINGS[found.grouped_by]} The p-values of the "
        "differences carry Holm's correction. Viewers chose their videos, so a difference between "
        "low and high QoS describes the views and is not a randomised effect.",
    )
    if any(found.low[rating].n or found.high[rating].n for rating in given):
        section.figures.append(means_figure(found))
        section.tables += _by_qos_tables(found, given)
        section.findings += _findings(found)
        if results.playback_by_arm and len(results.playback_by_arm) > 1:
            section.tables.append(_by_arm_table(results.playback_by_arm, version_note(results)))
    if results.by_cache_state:
        section.tables.append(_by_cache_table(results.by_cache_state))
    stars: dict[str, Kind] = {counted(star, "star"): "count" for star in charts.STARS}
    section.tables.append(
        Table(
            "stars_given",
            "All views: mean ratings, and how often each number of stars was given.",
            {"Rating": "text", "Mean": "number", "n": "count", **stars},
            [[NAMES[r], found.all[r], found.all[r].n, *found.stars_given[r]] for r in given],
            folded=bool(section.tables),
        )
    )
    if results.qoe_map:
        section.figures.append(map_figure(results.qoe_map))
    if results.chi_squared:
        section.tables.append(_chi_squared_table(results.chi_squared))
    return section


def means_figure(found: Ratings) -> Figure:
    shown = [rating for rating in RATINGS if found.all[rating].n]

    def draw(axes: Axes) -> None:
        groups = {"Low QoS": found.low, "High QoS": found.high}
        series = {label: [means[rating] for rating in shown] for label, means in groups.items()}
        rows = [NAMES[rating] for rating in shown]
        charts.dots(
            axes, rows, series, "Mean rating (stars)", charts.coloured(charts.RED, charts.BLUE)
        )
        charts.star_scale(axes)

    caption = "Mean ratings of low-QoS and high-QoS videos, with 95% intervals."
    return Figure("ratings_by_qos", caption, draw, 3.5)


def map_figure(found: QoeMap) -> Figure:
    return Figure(
        "qoe_map",
        "Mean QoE for each pair of interest and QoS ratings, with its number of views.",
        lambda axes: charts.star_map(axes, found.means, found.counts),
        3.5,
    )


def _by_qos_tables(found: Ratings, given: list[str]) -> list[Table]:
    low, high, paper = found.low, found.high, found.paper_half_width
    means = Table(
        "ratings_by_qos",
        f"Mean ratings in stars, with 95% intervals ({_TABLE_1[found.grouped_by]}).",
        {
            "Rating": "text",
            "Low QoS": "number",
            "High QoS": "number",
            "High minus low": "signed",
            "Adjusted p": "p",
            "n low": "count",
            "n high": "count",
        },
        [
            [
                NAMES[r],
                low[r],
                high[r],
                found.difference[r],
                found.adjusted_p[r],
                low[r].n,
                high[r].n,
            ]
            for r in given
        ],
    )
    independent = Table(
        "ratings_by_qos_paper",
        "The paper's procedure: half-widths of 95% intervals that treat views as independent.",
        {
            "Rating": "text",
            "Low QoS": "number",
            "Half-width low": "number",
            "High QoS": "number",
            "Half-width high": "number",
        },
        [[NAMES[r], low[r].mean, paper["low"][r], high[r].mean, paper["high"][r]] for r in given],
        folded=True,
    )
    return [means, independent]


def _by_arm_table(found: dict[str, dict[str, ArmPlayback]], note: str) -> Table:
    return Table(
        "ratings_by_qos_and_arm",
        f"What low and high QoS came to in each arm, with 95% intervals.{note}",
        {
            "Arm": "text",
            "Playback": "text",
            "Rated views": "count",
            "Median ms in stalls": "count",
            "QoS": "number",
            "QoE": "number",
        },
        [
            [arm, f"{level} QoS", part.views, part.stall_ms, *part.ratings.values()]
            for arm, levels in found.items()
            for level, part in levels.items()
            if part.views
        ],
    )


def _by_cache_table(found: dict[str, CacheState]) -> Table:
    states = (found["uncached"], found["cached"])
    rows: list[list[Value | Cell]] = [
        ["Rated views", *(state.views for state in states)],
        ["With low QoS", *(state.low_qos for state in states)],
    ]
    for key, label in _IMPAIRMENT_ROWS.items():
        if any(state.impairments[key] for state in states):
            rows.append([label, *(state.impairments[key] for state in states)])
    for rating in RATINGS:
        means = (Cell(state.ratings[rating], "number") for state in states)
        rows.append([f"Mean {name(rating)}", *means])
    same_groups = [state.low_qos for state in states] == [states[0].views, 0]
    return Table(
        "ratings_by_cache_state",
        "By cache state, as the paper groups its Table 1: what was delivered, and mean ratings "
        "with 95% intervals.",
        {"Measure": "text", "Uncached": "count", "Cached": "count"},
        rows,
        folded=same_groups,
    )


def _chi_squared_table(test: ChiSquared) -> Table:
    caption = (
        "The paper's chi-squared test of QoS against QoE. It treats views as independent, so its "
        "p is too small."
    )
    if test.sparse_share > 0.2:
        caption += (
            f" It is unreliable here: {number(test.sparse_share, 'share')} of the cells expect "
            "fewer than five views."
        )
    return Table(
        "chi_squared",
        caption,
        {"Chi-squared": "number", "df": "count", "p": "p", "Cramer's V": "number", "n": "count"},
        [[test.statistic, test.df, tiny_p(test.p), test.cramers_v, test.n]],
    )


def _findings(found: Ratings) -> list[Finding]:
    compared = [r for r in ("qoe", "qos", "interest") if found.difference[r].value is not None]
    if not compared:
        return []
    first, *others = compared
    difference, p = found.difference[first], found.adjusted_p[first]
    if p is None:
        headline = f"The data is too thin to compare {name(first)} at high and low QoS."
    elif is_clear(p):
        headline = f"High-QoS videos were rated {higher_or_lower(difference)} on {name(first)}."
    else:
        headline = f"{sentence(name(first))} did not clearly differ between high and low QoS."
    detail = (
        f"{sentence(name(first))} averaged {number(found.high[first])} stars against "
        f"{number(found.low[first])} at low QoS, a difference of "
        f"{with_interval(difference, 'signed')}."
    )
    for rating in others:
        detail += (
            f" The {name(rating)} rating differed by "
            f"{with_interval(found.difference[rating], 'signed')}."
        )
    return [Finding(headline, detail + " Viewers chose their videos, so this is an association.")]
