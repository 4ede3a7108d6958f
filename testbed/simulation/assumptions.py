"""The two effects that no data fixes, and the range over which results are shown."""

from dataclasses import dataclass

from testbed.settings.simulation import SimulationSettings
from testbed.study.versions.networks import network_assumptions
from testbed.study.versions.version import Version

# The far end of the 95% interval for the raw loss in the paper's logs.
PESSIMISTIC_INTEREST_LOSS = 0.72
# Each star less of qoe nearly doubles the odds of quitting.
PESSIMISTIC_QUIT_EFFECT = 0.6


@dataclass(frozen=True)
class Scenario:
    name: str
    changes: dict[str, float]


def scenarios(settings: SimulationSettings) -> list[Scenario]:
    """As stated, then each effect at zero and at a pessimistic value."""
    worst_loss = max(PESSIMISTIC_INTEREST_LOSS, settings.interest_loss)
    worst_quitting = max(PESSIMISTIC_QUIT_EFFECT, settings.quit_effect)
    found = [
        Scenario("as stated", {}),
        Scenario("no interest lost", {"interest_loss": 0.0, "relevance_loss": 0.0}),
        Scenario(f"{worst_loss:g} stars of interest lost", {"interest_loss": worst_loss}),
    ]
    if settings.quitting:
        found.append(Scenario("quitting ignores qoe", {"quit_effect": 0.0}))
        found.append(
            Scenario(f"quit effect of {worst_quitting:g}", {"quit_effect": worst_quitting})
        )
    return found


def stated_assumptions(version: Version, settings: SimulationSettings) -> list[str]:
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
    if settings.qoe_shape != "fitted":
        lines.append(f"qoe is {settings.qoe_shape}-shaped in qos and interest, by construction.")
    beats = [version.settings.delivery_in(arm) for arm in version.settings.arms]
    if version.networks or any(beat.stall_ratio != 1 / 8 or beat.startup_ms for beat in beats):
        lines.append("The curve from stalls to qos is assumed, apart from where it was fitted.")
    if any(beat.height_px for beat in beats):
        lines.append("Simulated viewers do not notice a lower resolution.")
    return lines + network_assumptions(version.settings.snapshot(), version.notes)
