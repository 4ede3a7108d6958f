"""The command that compares models."""

from pathlib import Path
from typing import Any

import click

from testbed.cli import options
from testbed.cli.console import note, print_table, progress_bar
from testbed.cli.qos import options as qos_options
from testbed.cli.qos.options import Listed

_LIST: dict[str, Any] = {"multiple": True, "callback": qos_options.joined}
_FORMATS = {
    "mae": ("MAE", "{:#.4g}"),
    "mae_sd": ("SD", "{:#.2g}"),
    "rmse": ("RMSE", "{:#.4g}"),
    "mre": ("MRE", "{:.3f}"),
    "npre": ("NPRE", "{:.3f}"),
    "validation_mae": ("valid. MAE", "{:#.4g}"),
    "coverage": ("in 80%", "{:.1%}"),
    "train_s": ("train s", "{:.1f}"),
}


@click.command()
@qos_options.data
@click.option(
    "--model",
    "models",
    type=Listed(click.STRING),
    default=["default,service-mean,uipcc,pmf"],
    help="Models from `qosrec qos models`.",
    **_LIST,
)
@click.option(
    "--density",
    "densities",
    type=Listed(qos_options.Density()),
    help="Shares of all users x services to train on.  "
    "[default: 5%, or half the measured cells if that is less]",
    **_LIST,
)
@click.option(
    "--seed",
    "seeds",
    type=Listed(click.IntRange(0, 2**32 - 1)),
    metavar="SEED,...",
    default=["0,1,2"],
    help="Each seed gives one split.",
    **_LIST,
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE,...",
    multiple=True,
    callback=options.name_and_value,
    help="Try each value of a hyper-parameter, in the models that have it.",
)
@qos_options.metric
@qos_options.users
@qos_options.services
@options.columns
@options.workers
@options.scheduler
@options.out_folder
def evaluate(
    data: Path,
    models: list[str],
    densities: list[float],
    seeds: list[int],
    settings: dict[str, str],
    metric: str | None,
    users: Path | None,
    services: Path | None,
    columns: dict[str, str],
    workers: int | None,
    scheduler: str | None,
    out: Path,
) -> None:
    """Compare models x densities x seeds x settings on DATA. A second call resumes the first."""
    from analysis.outputs import result_folder
    from predictor import UNITS
    from testbed.qos import read_measurements
    from testbed.qos.evaluation import files, grid, summary

    measured = read_measurements(data, users, services, columns)
    cells = measured.only(metric) if metric else measured
    values = {name: [part.strip() for part in text.split(",")] for name, text in settings.items()}
    runs = grid.plan_runs(cells, models, densities or [grid.usual_density(cells)], seeds, values)
    protocol = summary.protocol(cells, runs)
    with result_folder(out, files.evaluation_kind(measured), [data, users, services]) as staging:
        note(f"Evaluating {len(runs):,} run(s).")
        with progress_bar("Evaluating") as progress:
            results = grid.run_grid(
                cells, runs, out / "runs", workers=workers, scheduler=scheduler, progress=progress
            )
        means = files.write_evaluation(results, protocol, staging)

    parts = means.sort("metric", "density", "mae").partition_by("metric", "density")
    for part in parts:
        name, density = part["metric"][0], part["density"][0]
        click.echo(f"{summary.TITLES[name]} ({UNITS[name]}) at {100 * density:g}% density")
        print_table(
            ["model", *(heading for heading, _ in _FORMATS.values())],
            map(_cells, part.iter_rows(named=True)),
        )
    click.echo(f"{click.wrap_text(protocol, 96)}\nTables and plots are in {out}.")


def _cells(row: dict[str, Any]) -> list[str]:
    forms = ((row[key], form) for key, (_, form) in _FORMATS.items())
    return [row["model"], *("" if value is None else form.format(value) for value, form in forms)]
