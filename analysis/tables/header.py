"""Finding a table's header among its first rows, however its names are spelled."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.errors import DataError

MAX_TITLE_ROWS = 100
MAX_COLUMNS = 10_000

Row = Sequence[str | None]


def _key(name: str | None) -> str:
    return re.sub(r"[\W_]+", "", (name or "").casefold())


@dataclass(frozen=True)
class Header:
    row_index: int
    cells: list[str]
    names: dict[int, str]

    @property
    def width(self) -> int:
        return len(self.cells)


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller asks of a file."""

    path: Path
    required: Sequence[str]
    optional: Sequence[str]
    aliases: Mapping[str, str]
    keep_others: bool

    def fit(self, rows: Iterable[Row]) -> tuple[int, int]:
        """How well the best of these rows would serve as the header."""
        return max(map(self._fit, rows), default=(0, 0))

    def header(self, rows: Sequence[Row]) -> Header:
        if not any(_key(cell) for row in rows for cell in row):
            needs = f" It needs the columns {', '.join(self.required)}." if self.required else ""
            raise DataError(f"{self.path} is empty.{needs}")
        fits = [self._fit(row) for row in rows]
        # A title or a note may name a column, but it does not name more of them than the header.
        index = max(range(len(rows)), key=lambda i: (fits[i][0], fits[i][1] > 1))
        cells = [(cell or "").strip() for cell in rows[index]]
        if len(cells) > MAX_COLUMNS:
            raise DataError(f"{self.path} has more than {MAX_COLUMNS:,} columns.")
        names = self._known(cells)
        if missing := [name for name in self.required if name not in names.values()]:
            raise DataError(
                f"{self.path} has no column named {' or '.join(missing)}. "
                f"Its header (row {index + 1}) has: {', '.join(filter(None, cells))[:200]}"
            )
        if self.keep_others:
            names = {place: names.get(place, cell) for place, cell in enumerate(cells) if cell}
        seen: set[str] = set()
        for name in names.values():
            if name in seen:
                raise DataError(f"{self.path}, row {index + 1}: two columns stand for {name}.")
            seen.add(name)
        return Header(index, cells, names)

    def _known(self, row: Row) -> dict[int, str]:
        keys = [_key(cell) for cell in row[: MAX_COLUMNS + 1]]
        own = {_key(name): name for name in (*self.required, *self.optional)}
        # An alias yields to a column that has the name itself.
        aliases = {_key(a): name for a, name in self.aliases.items() if _key(name) not in keys}
        spellings = aliases | own
        return {place: spellings[key] for place, key in enumerate(keys) if key in spellings}

    def _fit(self, row: Row) -> tuple[int, int]:
        return len(set(self._known(row).values())), sum(map(bool, row))
