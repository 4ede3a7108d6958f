"""Arguments and options that several commands share, so that they are spelled alike."""

from functools import partial
from pathlib import Path

import click

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


def name_and_value(
    ctx: click.Context, param: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    settings: dict[str, str] = {}
    for text in given:
        name, equals, value = text.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE.")
        if name in settings:
            raise click.BadParameter(f"{name} is set twice.")
        settings[name] = value.strip()
    return settings


study = click.argument("study", type=EXISTING_FOLDER)
# Whatever lies at an --out is for the guard in analysis.outputs to judge.
OUT = click.Path(path_type=Path, readable=False)
out_folder = click.option(
    "--out", type=OUT, metavar="FOLDER", required=True, help="Folder to write to."
)
out_file = partial(click.option, "--out", type=OUT, metavar="FILE")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seed of all random draws."
)
workers = click.option("--workers", type=COUNT, help="Local cores to use.  [default: all]")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
host = click.option("--host", default="127.0.0.1", help="Address to listen on.")
port = click.option(
    "--port", type=click.IntRange(1, 65535), default=8000, help="Port to listen on."
)
include_test = click.option("--include-test", is_flag=True, help="Also count previews and bots.")
columns = click.option(
    "--column",
    "columns",
    metavar="NAME=HEADER",
    multiple=True,
    callback=name_and_value,
    help="Read NAME from your table's column HEADER, which may be a position from 1.",
)
file_format = click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "parquet", "xlsx"]),
    default="csv",
    help="Format of the dataset's tables.",
)
sessions = click.option("--sessions", type=COUNT, required=True, help="Sessions in each arm.")
