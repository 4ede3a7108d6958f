"""A table as CSV, with exact numbers, and as LaTeX, printed as in the report."""

import re

import polars as pl

from analysis.inference.clustered import Estimate, Mean
from analysis.report.blocks import Cell, Label, Table
from analysis.report.wording import DASH, MINUS, bounds, point

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "\r": " ",
        MINUS: "$-$",
        DASH: "--",
    }
)


def as_frame(table: Table, label: Label | None = None) -> pl.DataFrame:
    """An estimate becomes three columns: its value and the two ends of its interval."""
    columns: dict[str, list[object]] = {}
    rows = table.cells
    for place, heading in enumerate(table.columns):
        name = re.sub(r"\W+", "_", heading.lower()).strip("_")
        while name in columns:  # such as the arms a-b and a_b
            name += "_"
        values = [row[place].value for row in rows]
        columns[name] = [point(value) for value in values]
        if any(isinstance(value, Estimate | Mean) for value in values):
            columns[f"{name}_low"] = [bounds(value)[0] for value in values]
            columns[f"{name}_high"] = [bounds(value)[1] for value in values]
    if label:
        columns["source"] = [label.source] * len(rows)
    return pl.DataFrame(columns, strict=False)


def as_latex(table: Table, label: Label | None = None) -> str:
    def line(texts: list[str]) -> str:
        # The braces keep a leading [ or * from being read as part of the line break before it.
        return "    {}" + " & ".join(text.translate(_LATEX) for text in texts) + r" \\"

    def text(cell: Cell) -> str:
        return f"{cell.text} {cell.interval}".strip()

    alignment = "".join("l" if kind == "text" else "r" for kind in table.columns.values())
    caption = (f"{label.stamp}. " if label else "") + table.caption
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table}",
        r"  \centering\small",
        rf"  \caption{{{caption.translate(_LATEX)}}}",
        rf"  \label{{tab:{table.name.replace('_', '-')}}}",
        r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"  \begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        line(list(table.columns)),
        r"    \midrule",
        *(line([text(cell) for cell in row]) for row in table.cells),
        r"    \bottomrule",
        r"  \end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
