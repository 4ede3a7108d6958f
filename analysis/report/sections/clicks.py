"""Hit ratio, position bias and clicks on nudged videos."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis.measures.hit_ratio import (
    ZIPF_EXPONENT,
    HitRatio,
    NudgeOdds,
    PositionBias,
    zipf_weights,
)
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.wording import counted, is_clear, number, with_interval
from analysis.results import Results

_ZIPF = f"Zipf, exponent {ZIPF_EXPONENT:g}"


def clicks(results: Results) -> Section | None:
    found, bias, odds = results.hit_ratio, results.position_bias, results.nudge_odds
    if found is None:
        return None
    overall = found.overall
    section = Section(
        "clicks",
        "Hit ratio and clicks",
        "The hit ratio is the cached share of the videos chosen from a slate "
        f"({counted(overall.hit_ratio.n, 'click')}); the recommendation ratio is the cached share "
        "of those slates. First videos are counted apart. An expectation is the hit ratio if "
        "clicks went by position alone: evenly, as a Zipf law, or with the exponent fitted by "
        "maximum likelihood. Shares have Wilson intervals on the effective number of clicks.",
    )
    groups = [*(found.by_arm.items() if len(found.by_arm) > 1 else ()), ("All", overall)]
    section.tables.append(
        Table(
            "hit_ratio",
            "Hit ratio and recommendation ratio, with 95% intervals.",
            {
                "Arm": "text",
                "Hit ratio": "share",
                "Recommendation ratio": "share",
                "Clicks": "count",
                "First videos cached": "share",
            },
            [
                [arm, r.hit_ratio, r.recommendation_ratio, r.hit_ratio.n, r.first_videos.mean]
                for arm, r in groups
            ],
        )
    )
    if overall.hit_ratio.n:
        section.findings.append(_hit_finding(found, bias))
    if found.by_cached_in_slate:
        section.figures.append(hit_ratio_figure(found))
        section.tables.append(_by_cached_table(found))
    if bias:
        section.figures.append(_position_figure(bias))
        section.tables.append(_position_table(bias))
    if odds:
        section.findings.append(_nudge_finding(odds))
        section.method += (
            " The odds of a click on a nudged video come from a conditional logit with a weight "
            f"for each position ({counted(odds.clicks, 'click')}). A nudged video is one that is "
            "nowhere in its slate's baseline."
        )
    return section


def hit_ratio_figure(found: HitRatio) -> Figure:
    cached, rows = list(found.by_cached_in_slate), found.by_cached_in_slate.values()

    def draw(axes: Axes) -> None:
        expectations = (
            ("Uniform", [row.uniform for row in rows], charts.GREY, ":"),
            (_ZIPF, [row.zipf for row in rows], charts.RED, "--"),
            ("Fitted position bias", [row.fitted for row in rows], charts.GREEN, "-"),
        )
        for label, shares, colour, line in expectations:
            if any(share is not None for share in shares):
                axes.plot(cached, np.array(shares, float), line, color=colour, label=label)
        charts.curve(axes, cached, [row.ratio for row in rows], "Observed", linestyle="")
        axes.set(xlabel="Cached videos in the slate", ylabel="Hit ratio", ylim=(-0.04, 1.04))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        charts.percent(axes)
        charts.legend(axes, 2)

    caption = "Hit ratio against the cached videos on offer, with 95% intervals."
    return Figure("hit_ratio", caption, draw, 3.4)


def _position_figure(bias: PositionBias) -> Figure:
    positions = range(1, bias.slate_size + 1)

    def draw(axes: Axes) -> None:
        axes.plot(positions, zipf_weights(bias.slate_size, 0), ":", c=charts.GREY, label="Uniform")
        fitted = zipf_weights(bias.slate_size, bias.exponent.value or 0)
        axes.plot(
            positions, fitted, c=charts.GREEN, label=f"Fitted, exponent {number(bias.exponent)}"
        )
        charts.curve(axes, positions, bias.shares, "Observed", linestyle="")
        axes.set(xlabel="Position in the slate", ylabel="Share of clicks")
        axes.set_ylim(0, axes.get_ylim()[1] * 1.1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        charts.percent(axes)
        charts.legend(axes, 2)

    caption = f"Clicks by position in slates of {bias.slate_size}, with 95% intervals."
    return Figure("position_bias", caption, draw, 3.4)


def _by_cached_table(found: HitRatio) -> Table:
    return Table(
        "hit_ratio_by_cached",
        "Hit ratio by the number of cached videos in the slate, and three expectations.",
        {
            "Cached": "count",
            "Hits": "count",
            "Clicks": "count",
            "Hit ratio": "share",
            "Uniform": "share",
            _ZIPF: "share",
            "Fitted": "share",
        },
        [
            [cached, row.hits, row.clicks, row.ratio, row.uniform, row.zipf, row.fitted]
            for cached, row in found.by_cached_in_slate.items()
        ],
    )


def _position_table(bias: PositionBias) -> Table:
    shares = dict(enumerate(bias.shares, 1))
    return Table(
        "clicks_by_position",
        f"Clicks by position. The fitted Zipf exponent is {with_interval(bias.exponent)}, from "
        f"{counted(bias.shares[0].n, 'click')} on slates of {bias.slate_size}.",
        {"Position": "count", "Clicks": "count", f"Share in slates of {bias.slate_size}": "share"},
        [[position, count, shares.get(position)] for position, count in bias.clicks.items()],
        folded=True,
    )


def _hit_finding(found: HitRatio, bias: PositionBias | None) -> Finding:
    hits, offered = found.overall.hit_ratio, found.overall.recommendation_ratio
    detail = f"Over {counted(hits.n, 'click')} the hit ratio was {with_interval(hits, 'share')}."
    if offered.n:
        detail += f" Cached videos filled {number(offered, 'share')} of those slates."
    if len(found.by_arm) > 1:
        arms = (f"{arm} {number(r.hit_ratio, 'share')}" for arm, r in found.by_arm.items())
        detail += f" By arm: {', '.join(arms)}."
    if bias:
        detail += f" Position bias, as a Zipf exponent, was {with_interval(bias.exponent)}."
    return Finding(
        f"{number(hits, 'share')} of the videos chosen from a slate were cached.", detail
    )


def _nudge_finding(odds: NudgeOdds) -> Finding:
    ratio = odds.odds_ratio
    detail = (
        f"At the same position, the odds ratio of a click on a nudged video was "
        f"{with_interval(ratio)}, over {counted(odds.clicks, 'click')}."
    )
    if is_clear(ratio.p):
        more = "more" if (ratio.value or 0) > 1 else "less"
        return Finding(f"Nudged videos were clicked {more} often than others.", detail)
    detail += " An effect within that interval is not ruled out."
    return Finding("Nudged videos were not clearly avoided or preferred.", detail)
