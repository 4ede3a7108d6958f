"""The entry point: gathers the commands and turns a user's error into one message."""

import gc
from typing import Any

import click

from analysis import notes
from analysis.errors import DataError
from predictor.errors import PredictorError
from recommender.errors import RecommenderError
from testbed.cli import analyze, fieldwork, planning, qos, serving, simulation, studies
from testbed.cli.console import note
from testbed.errors import StudyError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with notes.shown(note):
                return super().invoke(ctx)
        except (StudyError, DataError, PredictorError, RecommenderError) as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(
    name="qosrec",
    cls=Commands,
    commands=[
        c
        for area in (studies, serving, fieldwork, analyze, simulation, planning, qos)
        for c in area.COMMANDS
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="qosrec")
def main() -> None:
    """Run, simulate and analyse studies of QoS-aware video recommendation."""
    # Importing the scientific libraries otherwise spends a quarter of its time collecting garbage.
    gc.set_threshold(100_000)
