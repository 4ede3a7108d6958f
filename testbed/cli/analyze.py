"""Commands that analyse data, and that fetch and reproduce the paper's own."""

import textwrap
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click

from analysis.sample.options import FILTER_COLUMNS, Options
from testbed.cli import options
from testbed.cli.console import note, print_table, progress_bar

if TYPE_CHECKING:
    from analysis import Dataset

CABARET_URL = "https://github.com/kastanakis/CABaRet/archive/HEAD.zip"
_CABARET_FILES = {"ratings_1-0.txt": "ratings.csv", "LICENSE": "LICENSE"}


def _filters(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for item in given:
        column, _sign, text = item.partition("=")
        if not text.strip(", "):
            raise click.BadParameter(f"{item!r} is not COLUMN=VALUE, such as device=phone.")
        # Only the analysis can tell a comma between values from one within an answer.
        filters.setdefault(column.strip(), []).append(text.strip(", "))
    return filters


@click.command()
@click.argument("data", type=options.EXISTING_PATH)
@options.out_folder
@click.option(
    "--only",
    multiple=True,
    callback=_filters,
    metavar="COLUMN=VALUE",
    help=f"Keep only these sessions, such as region=US,GB. Columns: {', '.join(FILTER_COLUMNS)}, "
    "or the id of a question.",
)
@click.option(
    "--exclude",
    multiple=True,
    callback=_filters,
    metavar="COLUMN=VALUE",
    help="Leave out these sessions, such as device=phone.",
)
@click.option("--without-flagged", is_flag=True, help="Leave out sessions that screening flags.")
@click.option(
    "--reference",
    metavar="ARM",
    help="Compare the other arms with this one.  [default: the first whose policy is related]",
)
@click.option(
    "--margin",
    type=float,
    default=Options.margin,
    help="Stars of interest or QoR that an arm may lose and still count as harmless.",
)
@options.columns
@options.include_test
@options.seed
def analyze(
    data: Path,
    out: Path,
    only: dict[str, list[str]],
    exclude: dict[str, list[str]],
    without_flagged: bool,
    reference: str | None,
    margin: float,
    columns: dict[str, str],
    include_test: bool,
    seed: int,
) -> None:
    """Write a report, with its figures and tables.

    DATA is a study, a dataset, a folder of CABaRet logs, or a table of ratings (CSV or xlsx).
    """
    chosen = Options(only, exclude, without_flagged, reference, margin, seed=seed)
    with progress_bar("Analysing") as progress:
        import analysis
        from analysis.outputs import check_folder
        from analysis.report.earlier import report_kind

        with _opened(data, columns, include_test) as dataset:
            check_folder(out, report_kind(dataset.about), [data])
            results = analysis.analyze(dataset, chosen)
        report = analysis.write_report(results, out, progress)
    for caution in report.cautions:
        note(textwrap.fill(f"{caution.headline} {caution.detail}", 100))
    for section in report.sections:
        for finding in section.findings:
            click.echo(f"- {finding.headline}")
    click.echo(f"Wrote {out / 'report.html'}")


def _opened(
    data: Path, columns: dict[str, str], include_test: bool
) -> "AbstractContextManager[Dataset]":
    if (data / "study.toml").is_file():
        if columns:
            raise click.UsageError("--column is for tables; a study has its own columns.")
        # Only a study needs the store, which is slow to import.
        from testbed.fieldwork.export import open_data

        return open_data(data, include_test)
    from analysis import load_data

    return nullcontext(load_data(data, columns))


def _cabaret_member(name: str) -> str | None:
    path = PurePosixPath(name)
    if path.parent.name == "Logfiles" and path.suffix == ".json":
        return f"logs/{path.name}"
    return _CABARET_FILES.get(path.name)


@click.command("fetch-logs")
@options.out_folder
@click.option("--url", default=CABARET_URL, help="A zip of the CABaRet repository.")
def fetch_logs(out: Path, url: str) -> None:
    """Download the public logs of the paper's user study."""
    from testbed.download import download_archive

    with progress_bar("Downloading") as progress:
        files = download_archive(url, out, members=_cabaret_member, progress=progress)
    sessions = sum(file.suffix == ".json" for file in files)
    click.echo(f"Wrote {sessions} session logs to {out / 'logs'}")
    note(f"Next: qosrec analyze {out / 'logs'} --out report")


@click.command()
@click.argument("data", type=options.EXISTING_FOLDER)
@options.out_folder
def reproduce(data: Path, out: Path) -> None:
    """Set the paper's figures beside those that its data gives.

    DATA is the folder that fetch-logs wrote.
    """
    with progress_bar("Reproducing"):
        from analysis import write_reproduction

        page = write_reproduction(data, out)
    click.echo(f"Wrote {page}")


@click.command("fit-quality")
@click.argument("data", type=options.EXISTING_FOLDER)
@options.out_file(default="quality.json", help="File to write.")
@click.option(
    "--other-scale",
    metavar="TEST",
    multiple=True,
    help="A test that was not rated in five stars.  [default: sqoe4, live-stall-2]",
)
@click.option("--sources", default="", help="Where the ratings come from, to keep in the file.")
@options.columns
def fit_quality(
    data: Path, out: Path, other_scale: tuple[str, ...], sources: str, columns: dict[str, str]
) -> None:
    """Fit the model from playback to stars, and score it on each test held out.

    DATA is a folder with clips.csv, stalls.csv and segments.csv.
    """
    from analysis.dataset.playback_ratings import FILES, read_playback_ratings
    from analysis.models import playback_quality
    from analysis.outputs import Kind, place_marks, result_file
    from testbed.files import write_json

    kind = Kind("a quality model", marks=place_marks(data, out))
    with result_file(out, kind, [data / name for name in FILES]) as file:
        clips = read_playback_ratings(data, columns)
        if unknown := set(other_scale) - set(clips.test):
            raise click.BadParameter(f"no test is named {min(unknown)}", param_hint="--other-scale")
        with progress_bar("Fitting") as progress:
            scales = other_scale or playback_quality.OTHER_SCALES
            fit = playback_quality.fit_quality(clips, scales, progress)
        write_json(file, fit.as_json(sources))

    def spelled(found: playback_quality.Agreement | None) -> str:
        plcc = "-" if not found or found.plcc is None else f"{found.plcc:.2f}"
        return f"{plcc} / {found.rmse:.2f}" if found else "-"

    print_table(
        ["PLCC / RMSE", "Clips", "Held out", "Fitted", "P.1203 mode 0", "Stall ratio alone"],
        [
            (name, f"{s.clips:,}", *map(spelled, list(vars(s).values())[1:]))
            for name, s in fit.scores.items()
        ],
    )
    click.echo(f'Wrote {out}. To use it, set quality_model = "{out.name}" under [delivery].')


COMMANDS: list[click.Command] = [analyze, fetch_logs, reproduce, fit_quality]
