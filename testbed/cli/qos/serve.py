"""The command that serves a model over HTTP."""

import os
from pathlib import Path

import click

from testbed.cli import options
from testbed.cli.console import note
from testbed.cli.qos import options as qos_options

THREADS = 8


@click.command()
@qos_options.model_file
@options.host
@options.port
@click.option(
    "--retrain-every",
    "retrain_every_s",
    metavar="SECONDS",
    type=click.FloatRange(min=1),
    help="Retrain this often, if measurements have arrived.  [default: on request only]",
)
@click.option("--workers", type=options.COUNT, default=1, help="Processes that answer requests.")
def serve(
    model_path: Path, host: str, port: int, retrain_every_s: float | None, workers: int
) -> None:
    """Answer predictions and rankings over HTTP, collect measurements, and retrain on them."""
    from concurrent.futures import ProcessPoolExecutor

    from testbed.qos.service.app import create_app
    from testbed.qos.service.live_model import check_model
    from testbed.qos.service.storage import TOKEN_VARIABLE, Storage
    from testbed.wsgi import run_server

    storage = Storage(model_path.resolve())
    # Thread pools do not survive the fork into workers, so this process must not start any.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(check_model, storage.model_path).result()
    token = storage.prepare()
    source = f"${TOKEN_VARIABLE}" if TOKEN_VARIABLE in os.environ else storage.token_path
    note(f"Serving {model_path} at http://{host}:{port}. The token for changes is in {source}.")
    run_server(
        lambda: create_app(storage, token, retrain_every_s),
        host,
        port,
        workers=workers,
        threads=THREADS,
    )
