"""Recomputes the paper from its public data and writes reproduction.md with its images."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
import polars as pl

from analysis.dataset.loading import load_data
from analysis.errors import DataError
from analysis.measures.ratings import ChiSquared, chi_squared
from analysis.outputs import Earlier, Kind, result_folder
from analysis.outputs.kinds import head_of
from analysis.report import charts, wording
from analysis.report.sections import clicks, models, ordinal, ratings
from analysis.reproduction import paper
from analysis.results import Results, analyze
from analysis.sample.options import Options
from analysis.sample.selection import select_sample

PAGE = "reproduction.md"
REPEATS = 10
MAE_TOLERANCE = 0.03


@dataclass(frozen=True)
class Reproduction:
    """`table` is the analysis of the ratings file, on which the paper fitted its models.

    The last two fields are guesses at what the paper computed where its figures do not reproduce.
    """

    logs: Results
    table: Results
    fifth_question: ChiSquared
    cached_while_playing: dict[int, float]


def reproduce(data: str | Path) -> Reproduction:
    """Analyse the `logs` folder and the `ratings.csv` that `qosrec fetch-logs` writes."""
    data = Path(data)
    if not ((data / "logs").is_dir() and (data / "ratings.csv").is_file()):
        raise DataError(f"{data} needs logs/ and ratings.csv. Get them with `qosrec fetch-logs`.")
    dataset = load_data(data / "logs")
    logs, table = analyze(dataset), analyze(data / "ratings.csv", Options(repeats=REPEATS))
    needed = [logs.nudge_odds, logs.abandonment, logs.chi_squared, logs.position_bias]
    if not all(needed) or any(len(r.ordinal) < 2 for r in (logs, table)):
        raise DataError(f"{data} holds too little to be the paper's data. Fetch it again.")
    sample = select_sample(dataset, Options())
    playing = sample.views.group_by("shown_cached").agg(pl.mean("cached"))
    return Reproduction(logs, table, chi_squared(sample, "overall"), dict(playing.rows()))


def write_reproduction(data: str | Path, out: str | Path) -> Path:
    kind = Kind("a reproduction", _without_receipt, claims=[PAGE])
    with result_folder(out, kind, [Path(data)]) as staging:
        _write(reproduce(data), staging)
    return Path(out) / PAGE


def _without_receipt(folder: Path) -> Earlier | None:
    if not head_of(folder / PAGE).startswith(b"# Reproducing the paper"):
        return None
    images = (f"images/{path.name}" for path in folder.glob("images/reproduction-*.png"))
    return Earlier(dict.fromkeys([PAGE, *images], ()))


def _write(found: Reproduction, out: Path) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.reproduction", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(n=wording.number, interval=wording.with_interval, p=wording.tiny_p)
    text = templates.get_template(f"{PAGE}.jinja").render(
        vars(found),
        paper=paper,
        names=wording.NAMES | models.MODEL_NAMES | ordinal.LINK_NAMES,
        tolerance=MAE_TOLERANCE,
    )
    ruled = "the ratings that pass the outlier rule"
    figures = [
        clicks.hit_ratio_figure(found.logs.hit_ratio) if found.logs.hit_ratio else None,
        ratings.map_figure(found.logs.qoe_map) if found.logs.qoe_map else None,
        models.mlp_figure(found.table.models["outlier_rule"], ruled),
        ordinal.prediction_figure(found.table.ordinal["outlier_rule"], ruled),
    ]
    (out / "images").mkdir()
    for figure in filter(None, figures):
        image = out / "images" / f"reproduction-{figure.name.replace('_', '-')}.png"
        image.write_bytes(charts.render(figure, formats=["png"])["png"])
    (out / PAGE).write_text(text, encoding="utf-8")
