"""Does the lower of QoS and interest count extra? Our test, and the paper's ordinal model."""

from matplotlib.axes import Axes

from analysis.models.min_rule import MinRule
from analysis.models.ordinal import FEATURES, OrdinalFit
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.sections.models import ROW_NAMES
from analysis.report.wording import NAMES, counted, is_clear, number, p_equals, span
from analysis.results import Results

LINK_NAMES = {
    "identity": "Identity",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "Cloglog",
    "loglog": "Loglog",
}


def ordinal(results: Results) -> Section | None:
    test, papers = results.min_rule, results.ordinal.get("all_rows")
    section = Section("ordinal", "The lower of QoS and interest", "")
    methods = []
    if test.p is not None:
        section.findings.append(_finding(test, papers))
        section.figures.append(_share_figure(test))
        section.tables.append(_share_table(test))
        methods.append(
            "QoE is fitted with a term for each star of QoS and of interest, so that a curve in "
            "either cannot pass for their minimum, and with the minimum beside them "
            f"({counted(test.n, 'view')}, without sessions that gave the same stars throughout). "
            "The share is the minimum's part of the gain from one more star of both: 0 if the two "
            "add up, and about 1 if QoE follows the lower one. A wrong link can mimic a share, so "
            f"it must exceed {test.smallest_share:g} under each of {len(test.by_link)} links, and "
            "the largest one-sided p decides."
        )
    if papers:
        section.figures += [_weight_figure(results.ordinal), prediction_figure(papers, "all views")]
        section.tables.append(_weight_table(results.ordinal))
        methods.append(
            "The paper's fit is an ordinal function of QoS, interest and their minimum, with no "
            f"penalty ({counted(papers.n, 'view')}). A weight is the change in log odds of a "
            "higher QoE for one star. Its weight on the minimum also picks up any curve, so no "
            "finding rests on it. Intervals come from the clustered sandwich estimator, and by the "
            "delta method for shares. The fit to all views is saved as qoe_model.json, which a "
            "recommender can load."
        )
    section.method = " ".join(methods)
    return section if methods else None


def _share_figure(test: MinRule) -> Figure:
    def draw(axes: Axes) -> None:
        axes.axvspan(0, test.smallest_share, color="#eef1f5", zorder=0)
        for end in (0, 1):
            axes.axvline(end, color=charts.GREY, linewidth=1)
        shares = [found.share for found in test.by_link.values()]
        rows = [LINK_NAMES[link] for link in test.by_link]
        charts.dots(axes, rows, {"": shares}, "Share of the minimum")

    caption = (
        "The minimum's share beside a term for each star, under each link, with 95% intervals. At "
        "0 the ratings add up, and near 1 QoE follows the lower one. The band is too small "
        "to count; the test is one-sided, so an interval that passes may reach into it."
    )
    return Figure("min_rule", caption, draw)


def _share_table(test: MinRule) -> Table:
    return Table(
        "min_rule",
        "The minimum's share beside a term for each star, with 95% intervals, and the one-sided p "
        f"for a share above {test.smallest_share:g}. The largest p decides.",
        {"Link": "text", "Share": "number", "p": "p"},
        [[LINK_NAMES[link], found.share, found.p] for link, found in test.by_link.items()],
    )


def _weight_table(fits: dict[str, OrdinalFit]) -> Table:
    return Table(
        "ordinal_weights",
        "The paper's fit: weights of the ordinal model, and their shares of the sum as the paper "
        "prints them, with 95% intervals. The weight on min also picks up any curve.",
        {"Feature": "text", "Rows": "text", "Weight": "number", "Share": "number", "n": "count"},
        [
            [NAMES[feature], ROW_NAMES[rows], weight, fit.shares.get(feature), fit.n]
            for rows, fit in fits.items()
            for feature, weight in fit.weights.items()
        ],
    )


def prediction_figure(fit: OrdinalFit, rows: str) -> Figure:
    return Figure(
        "ordinal_map",
        f"The paper's fit: its prediction of QoE, fitted to {rows}.",
        lambda axes: charts.star_map(axes, fit.predictions),
    )


def _weight_figure(fits: dict[str, OrdinalFit]) -> Figure:
    def draw(axes: Axes) -> None:
        series = {ROW_NAMES[rows]: list(fit.weights.values()) for rows, fit in fits.items()}
        axes.axvline(0, color=charts.GREY, linewidth=1)
        charts.dots(axes, [NAMES[f] for f in FEATURES], series, "Weight (log odds a star)")

    caption = "The paper's fit: weights of the ordinal model, with 95% intervals."
    return Figure("ordinal_weights", caption, draw)


def _finding(test: MinRule, papers: OrdinalFit | None) -> Finding:
    shares = span(found.share.value for found in test.by_link.values())
    passed = sum(is_clear(found.p) for found in test.by_link.values())
    detail = "QoE did not clearly rise with the two ratings, so there is no effect to share out."
    if shares:
        detail = (
            f"Beside a term for each star, the minimum's share of their effect was {shares}, "
            f"depending on the link. It was clearly above {test.smallest_share:g} under {passed} "
            f"of {len(test.by_link)} links, and the claim needs all ({p_equals(test.p or 0)})."
        )
    if papers and papers.shares:
        detail += (
            f" The paper's fit gives it {number(papers.shares['min'])} of the weight, but cannot "
            "tell it from a curve in either rating."
        )
    if is_clear(test.p):
        return Finding("The lower of QoS and interest counted extra towards QoE.", detail)
    return Finding(
        "The data does not show that the lower of QoS and interest has a weight of its own.", detail
    )
