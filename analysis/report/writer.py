"""Writes report.html, results.json, the QoE model, and each figure and table as a file."""

import base64
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import jinja2

from analysis.outputs import result_folder
from analysis.report import charts
from analysis.report.earlier import QOE_MODEL, REPORT, RESULTS, report_kind
from analysis.report.outline import Outline, outline
from analysis.report.table_files import as_frame, as_latex
from analysis.results import Results
from analysis.tables import write_csv

MAX_ROWS_SHOWN = 100


def write_report(
    results: Results, out: str | Path, progress: Callable[[int, int], None] | None = None
) -> Outline:
    """Write the report, in place of an earlier one on the same study, and return what it says."""
    with result_folder(out, report_kind(results.about)) as staging:
        report = outline(results)
        images = _write_figures(report, staging / "figures", progress)
        for table in (table for section in report.sections for table in section.tables):
            path = staging / "tables" / f"{table.name}.csv"
            write_csv(as_frame(table, report.label), path)
            path.with_suffix(".tex").write_text(as_latex(table, report.label), encoding="utf-8")
        if fit := results.ordinal.get("all_rows"):
            fit.model.save(staging / QOE_MODEL)
        (staging / REPORT).write_text(_html(results, report, images), encoding="utf-8")
        files = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*.*"))
        findings = [asdict(item) for section in report.sections for item in section.findings]
        cautions = [asdict(caution) for caution in report.cautions]
        content = results.to_json(cautions=cautions, findings=findings, files=files)
        (staging / RESULTS).write_text(content, encoding="utf-8")
    return report


def _write_figures(
    report: Outline, folder: Path, progress: Callable[[int, int], None] | None
) -> dict[str, str]:
    """Save each figure, and return its PNG in base64."""
    folder.mkdir()
    figures = [figure for section in report.sections for figure in section.figures]
    embedded = {}
    for done, figure in enumerate(figures, 1):
        images = charts.render(figure, report.label.stamp if report.label else "")
        for image_format, image in images.items():
            (folder / f"{figure.name}.{image_format}").write_bytes(image)
        embedded[figure.name] = base64.b64encode(images["png"]).decode()
        if progress:
            progress(done, len(figures))
    return embedded


def _html(results: Results, report: Outline, images: dict[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(REPORT).render(
        report=report,
        results=results,
        images=images,
        width_in=charts.WIDTH_IN,
        max_rows=MAX_ROWS_SHOWN,
        version=version("qosrec"),
    )
