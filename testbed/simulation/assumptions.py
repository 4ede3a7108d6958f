"""What no data fixes, and the range over which results are shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from recommender.quality.star_map import TYPICAL_DURATION_S
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.runs import ArmRun
from testbed.study.versions.assumptions import version_assumptions
from testbed.study.versions.caches import unfilled

# The far end of the 95% interval for the raw loss in the paper's logs.
PESSIMISTIC_INTEREST_LOSS = 0.72
# Each star less of qoe nearly doubles the odds of quitting.
PESSIMISTIC_QUIT_EFFECT = 0.6


@dataclass(frozen=True)
class Scenario:
    name: str
    changes: dict[str, float]


AS_STATED = Scenario("as stated", {})


def scenarios(settings: SimulationSettings) -> list[Scenario]:
    """As stated, then each effect at zero and at a pessimistic value."""
    worst_loss = max(PESSIMISTIC_INTEREST_LOSS, settings.interest_loss)
    worst_quitting = max(PESSIMISTIC_QUIT_EFFECT, settings.quit_effect)
    found = [
        AS_STATED,
        Scenario("no interest lost", {"interest_loss": 0.0, "relevance_loss": 0.0}),
        Scenario(f"{worst_loss:g} stars of interest lost", {"interest_loss": worst_loss}),
    ]
    if settings.quitting:
        found.append(Scenario("quitting ignores qoe", {"quit_effect": 0.0}))
        found.append(
            Scenario(f"quit effect of {worst_quitting:g}", {"quit_effect": worst_quitting})
        )
    return found


def stated_assumptions(runs: Sequence[ArmRun], sessions: int) -> list[str]:
    version, settings = runs[0].version, runs[0].settings
    lines = [
        f"A nudged video loses {settings.interest_loss:g} stars of interest. No data fixes this."
    ]
    if settings.relevance_loss:
        lines.append(
            f"Each unit of relevance below the baseline's loses {settings.relevance_loss:g} stars "
            "of interest. No data fixes this."
        )
    if settings.quitting:
        lines.append(
            "After the first view, each star less of qoe raises the log-odds of quitting by "
            f"{settings.quit_effect:g}. No data fixes this."
        )
    if settings.quitting and not any(runs[0].viewers.rated_before_quitting):
        lines.append("A quitter gives no rating of the video that they leave.")
    if own := runs[0].own_viewers:
        lines.append(
            f"{settings.own_code} replaces the fitted viewers, and what is assumed of them "
            f"above, in: {', '.join(own[0].methods)}."
        )
    if settings.qoe_shape != "fitted":
        lines.append(f"qoe is {settings.qoe_shape}-shaped in qos and interest, by construction.")
    lines += _of_playback(runs)
    if short := [r for r in version.regionals if unfilled(version.deliveries, r)]:
        lines.append(
            f"The cache holds {len(short[0].cached):,} videos, less than cache.size, since the "
            'paper\'s rule finds no more. cache.rule = "popular" would fill it.'
        )
    has_class = own or any(arm.is_class for arm in version.settings.arms.values())
    if has_class and any(question.when == "before" for question in version.settings.questions):
        lines.append("Viewers pick any answer to a question alike, and write no free text.")
    lines += dict.fromkeys(
        _concurrency(run, run.schedule.concurrent(sessions))
        for run in runs
        if run.schedule.replicates
    )
    return lines + version_assumptions(version.settings.snapshot(), version.notes)


def _of_playback(runs: Sequence[ArmRun]) -> list[str]:
    version, lines = runs[0].version, []
    scripts = [version.settings.delivery_in(run.arm).script for run in runs]
    if not version.networks and any(script.is_beat for script in scripts):
        lines.append(
            f"A beat of stalls is rated as on a video of {TYPICAL_DURATION_S:g} s, whatever the "
            "video's length."
        )
    lines.append(
        f"qos follows the quality model on a {version.judge.device}, with the level and slope "
        "of the fitted viewers."
    )
    if runs[0].settings.stops_early:
        lines.append(
            "Viewers play 5% less of a video for each 1% of it stalled, and 5.8% give it up with "
            "each second of start-up over 2 s. This changes only watch time and traffic."
        )
    if version.settings.cache.size_in_bytes is not None:
        ladder = "its" if version.networks else "the default"
        lines.append(f"A cached video takes the room of all {ladder} rungs.")
    return lines


def _concurrency(run: ArmRun, concurrent: int) -> str:
    if not run.policy.learns:
        return f"Sessions that use each cache at once: {concurrent:,}."
    line = f"Arm {run.arm} learns from {concurrent:,} session{'s' * (concurrent > 1)} at a time"
    if run.schedule.replicates == 1:
        return f"{line}, in one run, which gives no interval. simulation.replicates makes more."
    return f"{line}, afresh in each of {run.schedule.replicates} runs that share its sessions."
