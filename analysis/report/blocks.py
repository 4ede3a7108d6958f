"""What a report is made of, before it becomes HTML, LaTeX, CSV and images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes

from analysis.report.wording import Kind, Value, bounds, number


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


@dataclass
class Section:
    key: str
    title: str
    method: str
    findings: list[Finding] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
