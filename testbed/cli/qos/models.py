"""Commands that fetch data, train a model and ask it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from testbed.cli import options
from testbed.cli.console import note, print_table, progress_bar
from testbed.cli.qos import options as qos_options

if TYPE_CHECKING:
    from predictor import Measurements

WSDREAM_URL = "https://zenodo.org/records/1133476/files/wsdream_dataset1.zip"


@click.command()
@options.out_folder
@click.option("--url", default=WSDREAM_URL, help="Where the archive is.")
def fetch(out: Path, url: str) -> None:
    """Download the whole WS-DREAM dataset 1."""
    from testbed.qos.fetch import CREDIT, fetch_wsdream

    with progress_bar("Downloading") as progress:
        data = fetch_wsdream(url, out, progress)
    click.echo(f"{out} holds {_size(data)}.\nCite it as {CREDIT}.")


@click.command(name="models")
def list_models() -> None:
    """List the models, with the settings that --set can change."""
    from predictor import registry

    for name in registry.MODELS:
        settings = " ".join(f"{key}={value}" for key, value in registry.settings_for(name, {}))
        click.echo(f"{name}\n{click.wrap_text(settings, 96, '    ', '    ')}")


@click.command()
@qos_options.data
@click.option("--model", "name", default="default", help="One of those in `qosrec qos models`.")
@click.option(
    "--density",
    type=qos_options.Density(),
    help="Train on this share of all users x services.  [default: every measured cell]",
)
@options.seed
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=options.name_and_value,
    help="Change a hyper-parameter.",
)
@qos_options.metric
@qos_options.users
@qos_options.services
@options.columns
@options.out_file(required=True, help="Model file to write.")
def train(
    data: Path,
    name: str,
    density: float | None,
    seed: int,
    settings: dict[str, str],
    metric: str | None,
    users: Path | None,
    services: Path | None,
    columns: dict[str, str],
    out: Path,
) -> None:
    """Train a model on DATA: a WS-DREAM folder, or a table of user, service, rt and tp."""
    import predictor
    from analysis.outputs import Kind, by_test, result_file
    from predictor import registry
    from predictor.data.addresses import ADDRESS
    from predictor.model_file import is_model_file
    from testbed.qos import read_measurements

    registry.require(name)
    kind = Kind("a QoS model", by_test(is_model_file), receipt=False)
    with result_file(out, kind, [data, users, services]) as file:
        cells = read_measurements(data, users, services, columns)
        cells = cells.only(metric) if metric else cells
        cells = predictor.split(cells, density, seed).train if density else cells
        note(f"Training '{name}' on {_size(cells)}.")
        if cells.users["id"].str.contains(ADDRESS).any():
            note("Users' ids are IP addresses, and a model holds ids. Rename them to share it.")
        with progress_bar("Training") as progress:
            model = predictor.train(cells, name, settings, seed=seed, progress=progress)
        predictor.save_model(model, file)
    errors = [f"{mae:.4g} {predictor.UNITS[key]}" for key, mae in model.validation_mae.items()]
    click.echo(
        f"Wrote {out}. MAE on {model.validation.sum():,} validation cells: {' and '.join(errors)}."
    )


@click.command()
@qos_options.model_file
@click.argument("pairs_path", metavar="PAIRS", type=options.EXISTING_FILE)
@qos_options.users
@qos_options.services
@options.columns
@click.option("--interval", is_flag=True, help="Add the bounds of an 80% interval.")
@options.out_file(required=True, help="CSV file to write.")
def predict(
    model_path: Path,
    pairs_path: Path,
    users: Path | None,
    services: Path | None,
    columns: dict[str, str],
    interval: bool,
    out: Path,
) -> None:
    """Estimate rt (s) and tp (kbps) for each user and service in the table PAIRS."""
    from analysis.outputs import result_file
    from analysis.tables import write_csv
    from predictor import load_model
    from testbed.qos.earlier import predictions_kind
    from testbed.qos.tables import read_pairs

    inputs = [model_path, pairs_path, users, services]
    with result_file(out, predictions_kind(model_path), inputs) as file:
        model = load_model(model_path)
        pairs, new_users, new_services = read_pairs(pairs_path, users, services, columns)
        table = model.predict(
            pairs["user"], pairs["service"], new_users=new_users, new_services=new_services
        ).to_frame()
        if interval and "rt_low" not in table.columns:
            raise click.ClickException(
                f"The model '{model.name}' gives no interval. 'default' does."
            )
        names = ["rt", "tp", *(["rt_low", "rt_high", "tp_low", "tp_high"] if interval else [])]
        write_csv(pairs.hstack([table[name].round_sig_figs(6) for name in names]), file)
    for kind in ("user", "service"):
        _note_unknown(kind, pairs[kind].filter(table[f"unknown_{kind}"]).unique().sort().to_list())
    click.echo(f"Wrote {pairs.height:,} predictions to {out}.")


@click.command()
@qos_options.model_file
@click.argument("user")
@click.option(
    "--candidates",
    type=qos_options.Listed(click.STRING),
    multiple=True,
    callback=qos_options.joined,
    help="Services to choose from.  [default: all]",
)
@click.option("--by", type=click.Choice(["rt", "tp"]), help="Metric to rank by.  [default: rt]")
@click.option("--top", type=options.COUNT, default=10, help="How many to show.")
@qos_options.users
@qos_options.services
@options.columns
def recommend(
    model_path: Path,
    user: str,
    candidates: list[str],
    by: str | None,
    top: int,
    users: Path | None,
    services: Path | None,
    columns: dict[str, str],
) -> None:
    """Rank services for USER, best first."""
    from predictor import UNITS, load_model, rank_services
    from testbed.qos.tables import read_attributes

    model = load_model(model_path)
    ranking = rank_services(
        model,
        user,
        candidates or None,
        by=by,
        new_users=read_attributes(users, "user", columns) if users else None,
        new_services=read_attributes(services, "service", columns) if services else None,
    )
    _note_unknown("user", [user] * ranking["unknown_user"].any())
    _note_unknown("service", ranking.filter("unknown_service")["service"].to_list())

    def shown(row: dict[str, float], name: str) -> str:
        low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
        return f"{row[name]:.4g}" + ("" if low is None else f" ({low:.4g} to {high:.4g})")

    bounds = ", 80% interval" if "rt_low" in ranking.columns else ""
    print_table(
        ["service", *(f"{name} in {UNITS[name]}{bounds}" for name in model.metrics)],
        (
            [row["service"], *(shown(row, name) for name in model.metrics)]
            for row in ranking.head(top).iter_rows(named=True)
        ),
    )


def _size(data: "Measurements") -> str:
    users, services = data.users.height, data.services.height
    return f"{len(data):,} measured cells of {users:,} users and {services:,} services"


def _note_unknown(kind: str, ids: list[str]) -> None:
    if ids:
        some = ", ".join(map(repr, ids[:3])) + (f" and {len(ids) - 3:,} more" if ids[3:] else "")
        note(
            f"New to the model: {kind} {some}. Such an estimate rests on the other side of the "
            f"pair, and on any attributes given with --{kind}s."
        )


COMMANDS = [fetch, list_models, train, predict, recommend]
