"""The figure of a sweep: hit ratio against relevance kept."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv"
LINES = ("-", "--", ":", "-.")
MAX_LABELS = 12


def plot_trade_off(results: pl.DataFrame, varied: Sequence[str], stem: Path) -> None:
    """A line for each arm, along the first varied setting. Writes stem.png and stem.pdf."""
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes = figure.subplots()
    along, *others = varied
    results = results.drop_nulls(["hit_ratio", "relevance_kept"])
    for arm_number, (_, arm) in enumerate(results.group_by("arm", maintain_order=True)):
        groups = arm.group_by("arm", *others, maintain_order=True)
        for number, (key, rows) in enumerate(groups):
            x, y = (rows[name].to_numpy() for name in ("relevance_kept", "hit_ratio"))
            low, high = (
                rows[f"hit_ratio_{end}"].fill_null(rows["hit_ratio"]) for end in ("low", "high")
            )
            settings = (f"{name} = {value}" for name, value in zip(others, key[1:], strict=True))
            axes.errorbar(
                x,
                y,
                [y - low.to_numpy(), high.to_numpy() - y],
                color=COLOURS[arm_number % len(COLOURS)],
                marker=MARKERS[number % len(MARKERS)],
                linestyle=LINES[number % len(LINES)] if rows[along].dtype.is_numeric() else "",
                markersize=5,
                label=_plain(", ".join([str(key[0]), *settings])),
            )
            # Points that coincide share a label. An arm that the setting leaves alone has none.
            alike = rows.group_by(
                pl.col("relevance_kept", "hit_ratio").round(2), maintain_order=True
            )
            spots = alike.agg(
                along, x=pl.col("relevance_kept").first(), y=pl.col("hit_ratio").first()
            )
            for values, *at in (
                spots.select(along, "x", "y").rows() if 1 < spots.height <= MAX_LABELS else ()
            ):
                text = _plain(", ".join(map(str, values)))
                axes.annotate(text, tuple(at), (5, 5), textcoords="offset points", fontsize=8)
    axes.set(
        xlabel="Relevance kept, as a share of the baseline's", ylabel="Hit ratio", ylim=(0, 1.06)
    )
    axes.set_title(
        _plain(f"Simulated viewers. Points are labelled with {along}."), loc="left", fontsize=10
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    if results.height:
        figure.legend(
            loc="outside lower center", ncols=2 if others else 4, frameon=False, fontsize=9
        )
    for suffix in (".png", ".pdf"):
        figure.savefig(stem.with_suffix(suffix), dpi=160)


def _plain(text: str) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")
