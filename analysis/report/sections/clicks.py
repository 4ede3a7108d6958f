"""Hit ratio, position bias and clicks on nudged videos."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis.measures.hit_ratio import (
    ZIPF_EXPONENT,
    HitRatio,
    NudgeOdds,
    PositionBias,
    Ratios,
    zipf_weights,
)
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.sections.arms import version_note
from analysis.report.wording import counted, is_clear, listed, number, span, with_interval
from analysis.results import Results

MOST_ARMS_NAMED = 3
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
        "maximum likelihood. Shares of clicks have Wilson intervals on the effective number of "
        "clicks. The recommendation ratio has the interval of a mean over slates.",
    )
    note = version_note(results)
    section.tables.append(
        Table(
            "hit_ratio",
            f"Hit ratio and recommendation ratio, with 95% intervals.{note}",
            {
                "Arm": "text",
                "Hit ratio": "share",
                "Recommendation ratio": "share",
                "Clicks": "count",
                "First videos cached": "share",
            },
            [
                [arm, r.hit_ratio, r.recommendation_ratio, r.hit_ratio.n, r.first_videos.mean]
                for arm, r in found.by_arm.items()
            ],
        )
    )
    if overall.filled_clicks.n:
        section.tables.append(_filled_table(found.by_arm, note))
        section.method += (
            " A click is filled if nothing relates its video to the one before: it only topped up "
            "a short list, and has relevance 0."
        )
    if any(ratios.hit_ratio.n for ratios in found.by_arm.values()):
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


def _filled_table(by_arm: dict[str, Ratios], note: str) -> Table:
    return Table(
        "hit_ratio_related_and_filled",
        f"Clicks on related videos and on those that filled a list, with 95% intervals.{note}",
        {
            "Arm": "text",
            "Related clicks": "count",
            "Hit ratio, related": "share",
            "Filled clicks": "count",
            "Hit ratio, filled": "share",
        },
        [
            [
                arm,
                r.related_hit_ratio.n,
                r.related_hit_ratio,
                r.filled_hit_ratio.n,
                r.filled_hit_ratio,
            ]
            for arm, r in by_arm.items()
        ],
        folded=not any(ratios.filled_hit_ratio.n for ratios in by_arm.values()),
    )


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
    """Arms are made to differ in their hit ratios, so these are never pooled."""
    clicked = {arm: ratios for arm, ratios in found.by_arm.items() if ratios.hit_ratio.n}
    shares = {arm: number(ratios.hit_ratio, "share") for arm, ratios in clicked.items()}
    if len(found.by_arm) == 1:
        [(arm, share)] = shares.items()
        headline = f"{share} of the videos chosen from a slate were cached."
        detail = _hits_in_words(clicked[arm], "The")
    elif len(clicked) <= MOST_ARMS_NAMED:
        headline = f"The hit ratio was {listed(f'{s} in {arm}' for arm, s in shares.items())}."
        detail = " ".join(_hits_in_words(r, f"In {arm} the") for arm, r in clicked.items())
    else:
        ends = span((ratios.hit_ratio.mean for ratios in clicked.values()), "share")
        headline = f"The hit ratio was {ends}, depending on the arm."
        detail = f"By arm: {', '.join(f'{arm} {share}' for arm, share in shares.items())}."
    if bias:
        detail += f" Position bias, as a Zipf exponent, was {with_interval(bias.exponent)}."
    return Finding(headline, detail)


def _hits_in_words(ratios: Ratios, opening: str) -> str:
    hits, offered = ratios.hit_ratio, ratios.recommendation_ratio
    text = f"{opening} hit ratio was {with_interval(hits, 'share')} over {counted(hits.n, 'click')}"
    text += f", on slates that were {number(offered, 'share')} cached." if offered.n else "."
    if ratios.filled_hit_ratio.n:
        share = number(ratios.filled_clicks, "share")
        text += f" Videos that only filled a short list drew {share} of these clicks"
        related = ratios.related_hit_ratio
        text += f"; the rest hit {number(related, 'share')}." if related.n else "."
    return text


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
