"""Commands that simulate a study, and plan one."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from testbed.cli import options
from testbed.cli.console import print_table, progress_bar
from testbed.cli.studies import up_to_date

if TYPE_CHECKING:
    from analysis import Estimate
    from testbed.simulation.experiment import Experiment, Summary

sessions = click.option(
    "--sessions", type=options.COUNT, required=True, help="Sessions in each arm."
)
_SHOWN = {
    "hit_ratio": "Hit ratio",
    "recommendation_ratio": "Recommendation ratio",
    "relevance_kept": "Relevance kept",
    "filled_share": "Unrelated slots",
    "stall_ratio": "Stall ratio",
    "mean_qoe": "Mean qoe",
    "retention": "Retention",
    "exposure_gini": "Exposure (Gini)",
    "demand_shift": "Demand shifted",
}


def _experiment(study: Path, seed: int, workers: int | None) -> "Experiment":
    from testbed.simulation.experiment import Experiment, viewers_of
    from testbed.study.folder import Study

    opened = Study.open(study)
    viewers, made = viewers_of(opened), up_to_date(opened)
    return Experiment(made.version, made.built.catalog, viewers, seed, workers)


@click.command()
@options.study
@sessions
@options.seed
@options.out_folder
@click.option("--summary-only", is_flag=True, help="Write summary.json and no dataset.")
@options.file_format
@options.workers
def simulate(
    study: Path,
    sessions: int,
    seed: int,
    out: Path,
    summary_only: bool,
    file_format: Any,
    workers: int | None,
) -> None:
    """Run a study on simulated viewers."""
    from testbed.files import write_json

    experiment = _experiment(study, seed, workers)
    with progress_bar("Simulating") as progress:
        summary = experiment.run(sessions, None if summary_only else out, file_format, progress)
    write_json(out / "summary.json", summary.as_json())
    _print_summary(summary)
    click.echo(
        f"Wrote {out / 'summary.json'}" + ("." if summary_only else f", and a dataset in {out}.")
    )


def _print_summary(summary: "Summary") -> None:
    def spelled(estimate: "Estimate", sign: str = "") -> str:
        bounds = f" [{estimate.low:.3f}, {estimate.high:.3f}]" if estimate.low is not None else ""
        return "-" if estimate.value is None else f"{estimate.value:{sign}.3f}{bounds}"

    arms = summary.arms.values()
    rows = [
        [label, *(spelled(arm.results[name]) for arm in arms)] for name, label in _SHOWN.items()
    ]
    if any(arm.exact_hit_ratio is not None for arm in arms):
        exact = ("-" if a.exact_hit_ratio is None else f"{a.exact_hit_ratio:.3f}" for a in arms)
        rows.insert(1, ["Hit ratio, exact", *exact])
    print_table(["Simulated, with 95% intervals", *summary.arms], rows)
    if summary.comparisons:
        print_table(
            [f"Arm minus {summary.reference}", "Mean qoe", "Retention"],
            [
                (
                    f"{c.arm}, {c.scenario}",
                    *(spelled(c.differences[m], "+") for m in ("mean_qoe", "retention")),
                )
                for c in sorted(summary.comparisons, key=lambda c: list(summary.arms).index(c.arm))
            ],
        )
    click.echo("\n".join(f"Assumed: {line}" for line in summary.assumptions))


@click.command()
@click.argument("data", type=options.EXISTING_PATH)
@click.option("--out", type=options.FILE, default="viewers.json", help="File to write.")
@click.option(
    "--interest-loss",
    type=click.FloatRange(0, 2),
    default=0.3,
    help="Assumed stars lost on a nudged video.",
)
@options.include_test
@options.seed
def calibrate(data: Path, out: Path, interest_loss: float, include_test: bool, seed: int) -> None:
    """Fit simulated viewers to DATA: a study, a dataset, CABaRet logs or a ratings table."""
    from testbed.export import open_data
    from testbed.files import write_json
    from testbed.simulation.viewers import calibration

    with progress_bar("Fitting"), open_data(data, include_test) as dataset:
        model = calibration.calibrate(dataset, interest_loss, seed)
    write_json(out, model.model_dump())
    lines = [
        f"Fitted to {model.views:,} views in {model.sessions:,} sessions.",
        f"Clicks by position: {', '.join(f'{weight:.0%}' for weight in model.position_weights)}.",
        f"Quitting: {model.quit_first:.0%} at step 1, {model.quit_later:.0%} at each later step.",
        *(f"Kept the default for {part}." for part in model.not_fitted),
        f'Wrote {out}. To use it, set viewers = "{out.name}" under [simulation].',
    ]
    click.echo("\n".join(lines))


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
@click.option("--out", type=options.FILE, help="Also write the table to this CSV file.")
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
    import polars as pl

    from analysis.tables import write_csv
    from testbed.simulation.assumptions import stated_assumptions
    from testbed.simulation.planning.power import participants_needed

    def people(count: int | None) -> str:
        return f"{count:,}" if count else "out of reach"

    experiment = _experiment(study, seed, workers)
    with progress_bar("Simulating"):
        needs = participants_needed(experiment, outcome, wanted, effect, margin)
    arms = list(experiment.version.settings.arms)
    needs.sort(
        key=lambda need: (arms.index(need.arm), not need.question.startswith("diff"), need.question)
    )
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
    version = experiment.version
    click.echo(
        "\n".join(f"Assumed: {s}" for s in stated_assumptions(version, version.settings.simulation))
    )
    if out:
        write_csv(pl.DataFrame(needs), out)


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
@sessions
@options.seed
@options.out_folder
@options.workers
@options.scheduler
def sweep(study: Path, vary: dict[str, list], sessions: int, out: Path, **how: Any) -> None:
    """Simulate over a grid of settings, and plot hit ratio against relevance.

    Run it again after an interruption, and it goes on where it stopped.
    """
    from analysis.tables import write_csv
    from testbed.simulation.planning import sweep as sweeping
    from testbed.simulation.planning.trade_off import plot_trade_off

    with progress_bar("Sweeping") as progress:
        results = sweeping.sweep(study, vary, sessions, out, progress=progress, **how)
    write_csv(results, out / "sweep.csv")
    plot_trade_off(results, list(vary), out / "trade-off")
    shown = ("hit_ratio", "relevance_kept", "mean_qoe")
    rows = results.select(*vary, "arm", *shown).head(60).rows()
    print_table(
        [*vary, "Arm", *(_SHOWN[name] for name in shown)],
        [(*row[:-3], *("-" if v is None else f"{v:.3f}" for v in row[-3:])) for row in rows],
    )
    click.echo(
        f"Wrote sweep.csv and trade-off.png in {out}. Mean qoe rests on the assumed effects;"
    )
    click.echo(
        "each file in points/ has them, with the comparison at zero and at a pessimistic value."
    )


COMMANDS: list[click.Command] = [simulate, calibrate, power, sweep]
