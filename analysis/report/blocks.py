"""What a report is made of, before it becomes HTML, LaTeX, CSV and images."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes

from analysis.report.wording import Kind, Value, bounds, number

# More than this do not fit across a printed page.
MAX_COLUMNS = 9


@dataclass(frozen=True)
class Cell:
    """A value and how to print it. An estimate prints with its interval."""

    value: Value
    kind: Kind

    @property
    def text(self) -> str:
        return number(self.value, self.kind)

    @property
    def interval(self) -> str:
        low, high = bounds(self.value)
        if low is None:
            return ""
        return f"[{number(low, self.kind)}, {number(high, self.kind)}]"


@dataclass(frozen=True)
class Table:
    """`columns` maps each heading to the kind of its values; a Cell in a row overrides the kind."""

    name: str
    caption: str
    columns: dict[str, Kind]
    rows: Sequence[Sequence[Value | Cell]]
    folded: bool = False

    @property
    def cells(self) -> list[list[Cell]]:
        return [
            [
                value if isinstance(value, Cell) else Cell(value, kind)
                for value, kind in zip(row, self.columns.values(), strict=True)
            ]
            for row in self.rows
        ]

    @property
    def parts(self) -> list[list[int]]:
        """The columns of each piece that a page shows. The first column is in all of them."""
        rest = range(1, len(self.columns))
        step = math.ceil(len(rest) / math.ceil(len(rest) / (MAX_COLUMNS - 1))) if rest else 1
        return [[0, *rest[start : start + step]] for start in range(0, len(rest) or 1, step)]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[Axes], None]
    height_in: float = 3.2


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str


@dataclass(frozen=True)
class Label:
    """Marks data that does not come from participants alone, on every figure and table."""

    source: str
    stamp: str
    heading: str


@dataclass
class Section:
    key: str
    title: str
    method: str
    findings: list[Finding] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
