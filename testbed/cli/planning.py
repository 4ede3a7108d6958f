"""Commands that plan a study by simulating it many times."""

import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from testbed.cli import options
from testbed.cli.console import print_table, progress_bar
from testbed.cli.simulation import experiment_of
from testbed.simulation.result_names import RESULT_NAMES, digits_for


@click.command()
@options.study
@click.option(
    "--outcome",
    type=click.Choice(["qoe", "qos", "interest", "qor", "hit_ratio", "completion"]),
    default="qoe",
    help="What the arms should differ in.",
)
@click.option(
    "--power", "wanted", type=click.FloatRange(0.5, 0.999), default=0.8, help="Chance of success."
)
@click.option(
    "--effect", type=float, help="The least difference that matters.  [default: as simulated]"
)
@click.option(
    "--margin", type=click.FloatRange(0.01, 4), default=0.3, help="Stars that count as no harm."
)
@options.out_file(help="Also write the table to this CSV file.")
@options.seed
@options.workers
def power(
    study: Path,
    outcome: str,
    wanted: float,
    effect: float | None,
    margin: float,
    out: Path | None,
    seed: int,
    workers: int | None,
) -> None:
    """Say how many participants a planned study needs."""
    from testbed.simulation.assumptions import stated_assumptions
    from testbed.simulation.planning.power import (
        PILOT_SESSIONS,
        needs_file,
        participants_needed,
        write_needs,
    )

    def people(count: int | None) -> str:
        return f"{count:,}" if count else "out of reach"

    with needs_file(out, study) if out else nullcontext() as file:
        experiment = experiment_of(study, seed, workers)
        with progress_bar("Simulating"):
            needs = participants_needed(experiment, outcome, wanted, effect, margin)
        arms = list(experiment.version.settings.arms)
        needs.sort(key=lambda n: (arms.index(n.arm), not n.question.startswith("diff"), n.question))
        if file:
            write_needs(needs, file)
    print_table(
        [f"Against {experiment.reference}", "Scenario", "Effect", "Per arm", "Corrected"],
        [
            (
                f"{n.arm}: {n.question}",
                n.scenario,
                f"{n.effect:+.2f}",
                people(n.per_arm),
                people(n.per_arm_corrected),
            )
            for n in needs
        ],
    )
    click.echo(
        f"Participants in each arm for {wanted:.0%} power at the 5% level. Corrected allows for "
        "all the comparisons that the report makes."
    )
    runs = [experiment.arm(name) for name in {experiment.reference, *(need.arm for need in needs)}]
    click.echo("\n".join(f"Assumed: {line}" for line in stated_assumptions(runs, PILOT_SESSIONS)))


def _varied(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list]:
    def value(text: str) -> Any:
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text.strip()

    varied = {}
    for text in given:
        name, _, values = text.partition("=")
        if not values or name in varied:
            raise click.BadParameter(
                f"'{text}' should be a new setting with values: cache.size=100,500"
            )
        listed = value(f"[{values}]")
        varied[name.strip()] = (
            listed if isinstance(listed, list) else [value(v) for v in values.split(",")]
        )
    return varied


@click.command()
@options.study
@click.option(
    "--vary",
    metavar="SETTING=A,B,...",
    multiple=True,
    required=True,
    callback=_varied,
    help="A setting and its values, such as arms.bfs.max_nudged=1,2,3. Repeat it for a grid.",
)
@click.option(
    "--plot",
    metavar="RESULT",
    multiple=True,
    help="A result to draw, such as origin_gb. Repeat it for more.  [default: the main ones]",
)
@click.option(
    "--against",
    metavar="NAME",
    help="The varied setting, or the result, on the horizontal axis.  [default: the first setting]",
)
@options.sessions
@options.seed
@options.out_folder
@options.workers
@options.scheduler
def sweep(
    study: Path, vary: dict[str, list], plot: tuple[str, ...], sessions: int, out: Path, **how: Any
) -> None:
    """Simulate over a grid of settings, and plot any result against any of them.

    Run it again after an interruption or for other figures, and it keeps the points that it has.
    """
    from testbed.simulation.planning import sweep as sweeping
    from testbed.study.folder import Study

    with progress_bar("Sweeping") as progress:
        how |= {"plot": plot or True, "progress": progress}
        results = sweeping.sweep(study, vary, sessions, out, **how)
    first = Study.open(study, {name: values[0] for name, values in vary.items()})
    shown, named = sweeping.results_shown(first, plot), len(vary) + 1
    print_table(
        [*vary, "Arm", *(RESULT_NAMES[name] for name in shown)],
        [
            (*row[:named], *("-" if v is None else format(v, digits_for(v)) for v in row[named:]))
            for row in results.select(*vary, "arm", *shown).head(60).rows()
        ],
    )
    click.echo("\n".join(f"Assumed: {line}" for line in sweeping.assumed_anywhere(out)))
    click.echo(
        f"Wrote sweep.csv, results.png and trade-off.png in {out}. Each file in points/ has all\n"
        "its assumptions, with the comparison at zero and at a pessimistic value."
    )


COMMANDS: list[click.Command] = [power, sweep]
