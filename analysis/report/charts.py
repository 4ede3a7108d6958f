"""The look of every figure, and the few kinds of chart that the sections share."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.ticker import PercentFormatter

from analysis.inference.clustered import Estimate, Mean
from analysis.report.blocks import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
]
INK, GREY = "#1c2430", "#7b8594"
WIDTH_IN, DPI = 4.6, 200
STARS = range(1, 6)
_COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, INK)
_MARKERS = "osD^vPX*"
_SHADES: Any = {"cmap": "YlGnBu", "vmin": 0.6, "vmax": 5.2}
_STYLE: Any = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 5,
    "pdf.fonttype": 42,
}

Points = Sequence[Estimate | Mean]


def render(
    figure: Figure, stamp: str = "", formats: Sequence[str] = ("png", "pdf")
) -> dict[str, bytes]:
    """Draw a figure in each format. The stamp stays on it when it is used apart from its report."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = matplotlib.figure.Figure((WIDTH_IN, figure.height_in), DPI, layout="constrained")
        FigureCanvasAgg(canvas)
        axes = canvas.add_subplot()
        figure.draw(axes)
        if stamp:
            axes.set_title(stamp, loc="right", fontsize=8, color=GREY)
        canvas.get_layout_engine().execute(canvas)  # type: ignore[union-attr]
        canvas.set_layout_engine(None)  # or each format would lay it out again
        images = {}
        for image_format in formats:
            file = io.BytesIO()
            dateless = {"CreationDate": None} if image_format == "pdf" else None
            canvas.savefig(file, format=image_format, metadata=dateless)
            images[image_format] = file.getvalue()
    return images


def style(series: int, colour: str | None = None) -> dict[str, Any]:
    colour = colour or _COLOURS[series % len(_COLOURS)]
    return {"color": colour, "marker": _MARKERS[series % len(_MARKERS)]}


def coloured(*colours: str) -> list[dict[str, Any]]:
    return [style(index, colour) for index, colour in enumerate(colours)]


def _with_errors(points: Points) -> tuple[Any, Any]:
    values = np.array([(p.value, p.low, p.high) for p in points], float).reshape(-1, 3).T
    return values[0], np.nan_to_num(np.abs(values[1:] - values[0]))


def legend(axes: Axes, columns: int = 3) -> None:
    handles, labels = axes.get_legend_handles_labels()
    labels = [label.strip() if len(label) <= 32 else label[:31] + "\u2026" for label in labels]
    columns = min(columns, max(1, 58 // (max(map(len, labels), default=0) + 6)))
    axes.figure.legend(
        handles, labels, loc="outside upper center", ncols=columns, columnspacing=1.2
    )


def dots_height(rows: int, series: int = 1) -> float:
    return min(1.1 + rows * (0.26 + 0.12 * series) + 0.1 * series, 12)


def dots(
    axes: Axes,
    rows: Sequence[str],
    series: Mapping[str, Points],
    label: str,
    looks: Sequence[dict[str, Any]] = (),
) -> None:
    """A row for each name, and in it a dot with its interval for each series."""
    gap = min(0.24, 0.7 / len(series))
    for index, (name, points) in enumerate(series.items()):
        places = np.arange(len(rows)) + (index - (len(series) - 1) / 2) * gap
        values, errors = _with_errors(points)
        look = looks[index] if looks else style(index)
        # The space keeps a name that starts with an underscore in the legend.
        axes.errorbar(values, places, xerr=errors, linestyle="", label=f" {name}", **look)
    axes.set_yticks(range(len(rows)), [textwrap.fill(row, 20, max_lines=2) for row in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    if any(series):
        legend(axes)


def curve(axes: Axes, x: Any, points: Points, name: str, **look: Any) -> None:
    values, errors = _with_errors(points)
    axes.errorbar(x, values, errors, label=f" {name}", zorder=3, elinewidth=1, **style(0) | look)
    axes.grid(axis="y")


def percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def star_scale(axes: Axes) -> None:
    axes.set(xlim=(0.9, 5.1), xticks=STARS)


def _star_axes(axes: Axes, colours: Any) -> None:
    axes.set(xlabel="Interest", ylabel="QoS", xticks=STARS, yticks=STARS, frame_on=False)
    axes.tick_params(length=0)
    bar = axes.figure.colorbar(colours, label="QoE (stars)", ticks=STARS, aspect=28)
    bar.ax.set_ylim(1, 5)
    bar.ax.set_frame_on(False)


def star_surface(axes: Axes, stars: Any) -> None:
    """QoE over interest and QoS in bands of half a star, from a grid indexed [qos][interest]."""
    grid, levels = np.linspace(1, 5, len(stars)), np.arange(0.75, 5.5, 0.5)
    _star_axes(axes, axes.contourf(grid, grid, np.clip(stars, 1, 5), levels, **_SHADES))


def star_map(axes: Axes, stars: Any, counts: Any = None) -> None:
    """QoE for each pair of ratings, indexed [qos][interest], with the number of views if given."""
    stars, edges = np.array(stars, float), np.arange(0.5, 6)
    _star_axes(axes, axes.pcolormesh(edges, edges, stars, **_SHADES))
    for (qos, interest), value in np.ndenumerate(stars):
        colour = "white" if value > 3.4 else INK
        x, y = interest + 1, qos + 1
        look: Any = {"ha": "center", "va": "center", "color": colour, "in_layout": False}
        if counts is None:
            axes.text(x, y, f"{value:.0f}", **look)
        elif counts[qos][interest]:
            axes.text(x, y + 0.12, f"{value:.1f}", **look)
            axes.text(x, y - 0.22, f"n={counts[qos][interest]:,}", fontsize=7, **look)
