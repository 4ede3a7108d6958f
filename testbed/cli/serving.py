"""Commands that run the site, and rehearse it."""

from pathlib import Path

import click

from testbed.cli import options
from testbed.cli.console import note, progress_bar
from testbed.cli.studies import up_to_date


@click.command()
@options.study
@options.host
@options.port
def serve(study: Path, host: str, port: int) -> None:
    """Serve a study to participants."""
    from testbed.study.folder import Study
    from testbed.web import serving

    opened = Study.open(study)
    serving.refuse_what_only_simulates(opened)
    serving.serve(opened, up_to_date(opened, media=True).version, host, port, click.echo, note)


@click.command()
@click.option(
    "--dir", "folder", type=options.FOLDER, default="demo-study", help="The study's folder."
)
@options.host
@options.port
@click.pass_context
def demo(context: click.Context, folder: Path, host: str, port: int) -> None:
    """Build the demo study if it is absent, then serve it."""
    if not (folder / "study.toml").exists():
        from testbed.study.demo import create_demo

        note(f"Drawing the demo's clips in {folder}. This happens once.")
        with progress_bar("Drawing clips") as progress:
            create_demo(folder, progress)
    context.invoke(serve, study=folder, host=host, port=port)


@click.command()
@options.study
@click.option("--url", required=True, help="Where the study is being served.")
@click.option("--participants", type=options.COUNT, required=True, help="Sessions to play.")
@click.option("--concurrency", type=click.IntRange(1, 10_000), default=8, help="Sessions at once.")
@click.option(
    "--view-s", type=click.FloatRange(0, 3600), default=0.0, help="Seconds on each video."
)
@options.seed
def bots(
    study: Path, url: str, participants: int, concurrency: int, view_s: float, seed: int
) -> None:
    """Play whole sessions over HTTP. They stay out of counts and exports."""
    from testbed.fieldwork.bots import BotPlan, run_bots
    from testbed.sessions.keys import derived_key
    from testbed.study.folder import Study

    if not url.startswith(("http://", "https://")):
        raise click.BadParameter("it should start with http:// or https://", param_hint="--url")
    key = derived_key(Study.open(study).secret(), "bot")
    with progress_bar("Playing sessions") as progress:
        run = run_bots(BotPlan(url, key, participants, concurrency, view_s, seed=seed), progress)
    slowest_ms = 1000 * sorted(run.latencies_s)[int(0.99 * len(run.latencies_s))]
    click.echo(
        f"{run.completed:,} sessions and {run.views:,} views in {run.seconds:.1f} s. "
        f"99% of {run.requests.total():,} requests took under {slowest_ms:.0f} ms; "
        f"{run.retries:,} were sent again.\nExport them with --include-test."
    )


COMMANDS: list[click.Command] = [demo, serve, bots]
