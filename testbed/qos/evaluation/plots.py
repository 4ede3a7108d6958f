"""An evaluation's figures: errors against density, and training curves."""

import itertools
import textwrap
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from predictor.data.measurements import UNITS
from testbed.qos.evaluation.summary import MEASURES, TITLES

PANEL_INCHES = (3.6, 3.0)


def plot_errors(means: pl.DataFrame, caption: str, path: Path) -> None:
    metrics = means["metric"].unique(maintain_order=True)
    figure, panels = _grid(len(metrics), len(MEASURES) + 1)
    styles = _styles(means)
    densities = means["density"].unique().sort() * 100
    for metric, row in zip(metrics, panels, strict=True):
        names = [f"MAE ({UNITS[metric]})", f"RMSE ({UNITS[metric]})", "MRE", "NPRE"]
        for column, name, axes in zip(
            (*MEASURES, "train_s"), (*names, "Training time (s)"), row, strict=True
        ):
            for model, style in styles.items():
                own = means.filter(metric=metric, model=model).sort("density")
                spread = own["mae_sd"].fill_null(0) if column == "mae" else None
                axes.errorbar(own["density"] * 100, own[column], spread, label=model, **style)
            axes.set(xlabel="Density (%)", ylabel=name, xticks=densities, title=TITLES[metric])
            axes.set_ylim(bottom=0)
    _finish(figure, f"Bars on the MAE are one standard deviation. {caption}", path)


def plot_curves(curves: pl.DataFrame, means: pl.DataFrame, caption: str, path: Path) -> None:
    """The first seed's validation errors and training loss, a row for each metric and density."""
    curves = curves.filter(pl.col("seed") == pl.col("seed").first())
    parts = curves.sort("metric", "density").partition_by("metric", "density", as_dict=True)
    figure, panels = _grid(len(parts), 4)
    styles = {model: s for model, s in _styles(means).items() if model in curves["model"]}
    for ((metric, _), part), row in zip(parts.items(), panels, strict=True):
        mae = "validation_mae", f"Validation MAE ({UNITS[str(metric)]})"
        drawn = [
            ("epoch", *mae),
            ("seconds", *mae),
            ("epoch", "validation_rmse", f"Validation RMSE ({UNITS[str(metric)]})"),
            ("epoch", "training_loss", "Training loss, scaled from 0 to 1"),
        ]
        loss = pl.col("training_loss")
        part = part.with_columns(((loss - loss.min()) / (loss.max() - loss.min())).over("model"))
        for (x, y, name), axes in zip(drawn, row, strict=True):
            for model, style in styles.items():
                own = part.filter(model=model).sort("epoch")
                axes.plot(own[x], own[y], label=model, markevery=own.height // 8 + 1, **style)
            title = f"{TITLES[str(metric)]} at {100 * part['density'][0]:g}%"
            axes.set(xlabel=x.capitalize(), ylabel=name, title=title)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=x == "epoch"))
    _finish(figure, f"Curves are those of the first seed. {caption}", path)


def _grid(rows: int, columns: int) -> tuple[Figure, Any]:
    width, height = PANEL_INCHES
    figure = Figure((width * columns + 2, height * rows + 1), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _styles(table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    colours = itertools.cycle(map(colormaps["tab10"], range(10)))
    styles = zip(table["model"].unique(maintain_order=True), colours, itertools.cycle("os^vDPX"))
    return {model: {"color": c, "marker": marker, "markersize": 5} for model, c, marker in styles}


def _finish(figure: Figure, caption: str, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    legend = figure.legend(handles, labels, loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.supxlabel(textwrap.fill(caption, int(13 * figure.get_figwidth())), fontsize=9)
    figure.savefig(path, dpi=110)
