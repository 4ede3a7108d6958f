"""Ratings by QoS, the chi-squared test and the map of QoE."""

from matplotlib.axes import Axes

from analysis.dataset.schema import RATINGS
from analysis.measures.ratings import ChiSquared, QoeMap, Ratings
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.wording import (
    NAMES,
    Kind,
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


def ratings(results: Results) -> Section | None:
    found = results.ratings
    given = [rating for rating, mean in found.all.items() if mean.n]
    if not given:
        return None
    section = Section(
        "ratings",
        "Ratings by QoS",
        f"Means over {counted(results.flow.total.rated_views, 'rated view')}; a view counts for "
        "the ratings that it has. High QoS means that the video was cached. The p-values of the "
        "differences carry Holm's correction. Viewers chose their videos, so a difference between "
        "low and high QoS describes the views and is not a randomised effect.",
    )
    if any(found.low[rating].n or found.high[rating].n for rating in given):
        section.figures.append(means_figure(found))
        section.tables += _by_qos_tables(found, given)
        section.findings += _findings(found)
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
        charts.dots(axes, rows, series, "Mean rating (stars)", (charts.RED, charts.BLUE))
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
        "Mean ratings in stars, with 95% intervals (the paper's Table 1).",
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
