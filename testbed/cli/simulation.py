"""Commands that simulate a study, and fit its viewers."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from testbed.cli import options
from testbed.cli.console import print_table, progress_bar
from testbed.cli.studies import up_to_date
from testbed.simulation.result_names import RESULT_NAMES, digits_for

if TYPE_CHECKING:
    from analysis import Estimate
    from testbed.simulation.experiment import Experiment, Summary

_CALIBRATED = rb'\{\n  "format": "qosrec-viewer-model",\n  "version": \d,\n  "fitted_to": '
# summary.json has the rest.
PRINTED = (
    *("hit_ratio", "related_hit_ratio", "filled_hit_ratio", "filled_click_share"),
    *("recommendation_ratio", "relevance_kept", "filled_share", "stall_ratio", "stalls_per_view"),
    *("mean_startup_ms", "capped_share", "mean_kbps", "switches_per_view", "mean_watched_s"),
    *("watched_share", "byte_hit_ratio", "origin_gb", "whole_origin_gb", "mean_qoe", "retention"),
    *("exposure_gini", "demand_shift"),
)
_IF_ANY = ("mean_startup_ms", "switches_per_view")


def experiment_of(study: Path, seed: int, workers: int | None) -> "Experiment":
    from testbed.simulation.experiment import Experiment
    from testbed.study.folder import Study

    return Experiment.of(Study.open(study), seed, workers, up_to_date)


@click.command()
@options.study
@options.sessions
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
    from analysis.dataset.earlier import SUMMARY, dataset_kind
    from analysis.dataset.manifest import without_local_paths
    from analysis.outputs import check_folder, result_folder
    from testbed.files import write_json
    from testbed.study.folder import Study
    from testbed.study.inputs import named_inputs

    opened = Study.open(study)
    # Building may take long. Until it is done, only the versions that may be replaced are unknown.
    check_folder(out, dataset_kind("simulated", file_format, set()), named_inputs(opened))
    experiment = experiment_of(study, seed, workers)
    versions = {f"simulated {version}" for version in opened.version_ids()}
    with result_folder(out, dataset_kind("simulated", file_format, versions)) as staging:
        with progress_bar("Simulating") as progress:
            dataset = None if summary_only else staging
            summary = experiment.run(sessions, dataset, file_format, progress)
        write_json(staging / SUMMARY, without_local_paths(summary.as_json()))
    _print_summary(summary)
    click.echo(
        f"Wrote {out / 'summary.json'}" + ("." if summary_only else f", and a dataset in {out}.")
    )


def _print_summary(summary: "Summary") -> None:
    def spelled(estimate: "Estimate", sign: str = "") -> str:
        if estimate.value is None:
            return "-"
        form, low = ".3f" if sign else digits_for(estimate.value), estimate.low
        bounds = "" if low is None else f" [{low:{form}}, {estimate.high:{form}}]"
        return f"{estimate.value:{sign}{form}}{bounds}"

    arms = summary.arms.values()
    rows = [
        [RESULT_NAMES[name], *(spelled(arm.results[name]) for arm in arms)]
        for name in PRINTED
        if any(
            name in arm.results and (arm.results[name].value or name not in _IF_ANY) for arm in arms
        )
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
        if (sample := summary.comparisons[-1].sessions) < summary.comparisons[0].sessions:
            click.echo(f"The other scenarios ran on {sample:,} sessions an arm.")
    click.echo("\n".join(f"Assumed: {line}" for line in summary.assumptions))


@click.command()
@click.argument("data", type=options.EXISTING_PATH)
@options.out_file(default="viewers.json", help="File to write.")
@click.option(
    "--interest-loss",
    type=click.FloatRange(0, 2),
    default=0.3,
    help="Assumed stars lost on a nudged video.",
)
@options.columns
@options.include_test
@options.seed
def calibrate(
    data: Path,
    out: Path,
    interest_loss: float,
    columns: dict[str, str],
    include_test: bool,
    seed: int,
) -> None:
    """Fit simulated viewers to DATA: a study, a dataset, CABaRet logs or a ratings table."""
    from analysis.outputs import Kind, by_test, place_marks, result_file
    from testbed.fieldwork.export import open_data
    from testbed.files import write_json
    from testbed.simulation.viewers import calibration

    kind = Kind("a viewer model", by_test(_is_as_calibrated), place_marks(data, out))
    with result_file(out, kind, [data]) as file:
        with progress_bar("Fitting"), open_data(data, include_test, columns) as dataset:
            model = calibration.calibrate(dataset, interest_loss, seed)
        write_json(file, model.model_dump())
    lines = [
        f"Fitted to {model.views:,} views in {model.sessions:,} sessions.",
        f"qos: {model.stars.level:.2f} for flawless playback, less {model.stars.slope:.2f} for "
        "each star of the quality model.",
        f"Clicks by position: {', '.join(f'{weight:.0%}' for weight in model.position_weights)}.",
        f"Quitting: {model.quit_first:.0%} at step 1, {model.quit_later:.0%} at each later step.",
        *(f"Kept the default for {part}." for part in model.not_fitted),
        f'Wrote {out}. To use it, set viewers = "{out.name}" under [simulation].',
    ]
    click.echo("\n".join(lines))


def _is_as_calibrated(path: Path) -> bool:
    """Release 0.1.0 left no receipt, so its model is known by content and layout."""
    from analysis.outputs.kinds import head_of

    return bool(re.match(_CALIBRATED, head_of(path).replace(b"\r", b"")))


COMMANDS: list[click.Command] = [simulate, calibrate]
