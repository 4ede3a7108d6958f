"""Finding a table's header among its first rows, however its names are spelled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from analysis import notes
from analysis.errors import DataError

MAX_TITLE_ROWS = 100
MAX_COLUMNS = 10_000
_NUMBER = re.compile(
    r"[-+]?([1-9]\d{0,2}([^\S\t]\d{3})+([.,]\d+)?|\.?\d+([.,']\d+)*\.?)([eE][-+]?\d+)?"
)
# Which column gets a name that several could have: the lowest rank. Aliases follow, in their order.
_MAPPED, _OWN_NAME = -2, -1

Row = Sequence[str | None]
# A column's name, or the names that one quantity has in each of its units.
Name = str | tuple[str, ...]
# The user's own map: for a name, the header of its column or the column's position from 1.
Columns = Mapping[str, str | int]


def how_to_map(name: str) -> str:
    return (
        f"Say which column to use: --column {name}=HEADER on the command line, or "
        f'columns = {{ {name} = "HEADER" }} in study.toml.'
    )


def is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.fullmatch(cell.strip()))


def is_numbers(row: Row) -> bool:
    cells = [cell for cell in row if cell and cell.strip()]
    return len(cells) > 1 and all(map(is_number, cells))


def _filled(row: Row) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _key(name: str | None) -> str:
    # kBps are bytes, and must not pass for kbps.
    return re.sub(r"[\W_]+", "", re.sub("Bps|B/s", "bytes", name or "").casefold())


def _units(name: Name) -> tuple[str, ...]:
    return (name,) if isinstance(name, str) else name


@dataclass(frozen=True)
class Header:
    """`places` gives the column of each name. Rows before `first_data_row` hold no data."""

    cells: list[str]
    places: dict[str, int]
    first_data_row: int

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def titles(self) -> dict[str, str]:
        return {name: self.cells[place] for name, place in self.places.items()}


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller asks of a file."""

    path: Path
    required: Sequence[Name]
    optional: Sequence[Name]
    aliases: Mapping[str, str]
    mapped: Columns
    unnamed: Sequence[str]

    def __post_init__(self) -> None:
        for name in self.mapped.keys() - self._quantities.keys():
            raise DataError(
                f"No column of {self.path} can be mapped to {name!r}. "
                f"The names are: {', '.join(self._quantities)}."
            )

    def names_in(self, row: Row) -> int:
        """How many wanted columns this row would name, as the header."""
        keys = map(_key, row[: MAX_COLUMNS + 1])
        return len({name for key in keys for _, name in self._spellings.get(key, ())})

    def header(self, rows: Sequence[Row]) -> Header:
        """Find the header, and tell the user whatever it leaves unused or takes for granted."""
        if not any(_key(cell) for row in rows for cell in row):
            needed = ", ".join(_units(name)[0] for name in self.required)
            raise DataError(
                f"{self.path} is empty." + f" It needs the columns {needed}." * bool(needed)
            )
        index, named = self._locate(rows)
        cells = [(cell or "").strip() for cell in rows[index]]
        if len(cells) > MAX_COLUMNS:
            raise DataError(f"{self.path} has more than {MAX_COLUMNS:,} columns.")
        header = Header(
            cells if named else [f"column {n}" * bool(cell) for n, cell in enumerate(cells, 1)],
            self._places(cells, index, named),
            index + 1 + _further_headers(cells, rows[index + 1 : index + 3]) if named else index,
        )
        self._describe(header, rows[:index], index + named)
        return header

    @cached_property
    def _quantities(self) -> dict[str, tuple[str, ...]]:
        wanted = map(_units, (*self.required, *self.optional))
        return {name: names for names in wanted for name in names}

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: int(at) - 1 for name, at in self.mapped.items() if str(at).isdecimal()}

    @cached_property
    def _spellings(self) -> dict[str, list[tuple[int, str]]]:
        usual = {_key(alias): [(n, name)] for n, (alias, name) in enumerate(self.aliases.items())}
        usual |= {_key(name): [(_OWN_NAME, name)] for name in self._quantities}
        mapped: dict[str, list[tuple[int, str]]] = {}
        for name, header in self.mapped.items():
            if name not in self._positions and (key := _key(str(header))):
                mapped.setdefault(key, []).append((_MAPPED, name))
        return usual | mapped

    def _locate(self, rows: Sequence[Row]) -> tuple[int, bool]:
        """The header's row and True, or the first row of data and False."""
        # A title or a note may name a column, but it does not name more of them than the header.
        fits = [(self.names_in(row), _filled(row) > 1) for row in rows]
        index = fits.index(max(fits))
        first = next((n for n, row in enumerate(rows) if self.unnamed and is_numbers(row)), None)
        if first is None:
            return index, bool(fits[index][0] or not self._positions)
        width = _filled(rows[first])
        if fits[index] >= (1, True) and (fits[index][0] > 1 or _filled(rows[index]) == width):
            return index, True
        above = [
            n
            for n, row in enumerate(rows[:first])
            if _filled(row) == width and not any(map(is_number, row))
        ]
        return (above[-1], True) if above else (first, False)

    def _places(self, cells: list[str], index: int, named: bool) -> dict[str, int]:
        filled = [place for place, cell in enumerate(cells) if cell]
        claims = [
            (_MAPPED, at, name) for name, at in self._positions.items() if 0 <= at < len(cells)
        ]
        free = [place for place in filled if place not in self._positions.values()]
        if named:
            spelt = ((at, self._spellings.get(_key(cells[at]), ())) for at in free)
            claims += [(rank, at, name) for at, names in spelt for rank, name in names]
        if len(filled) == len(self.unnamed):
            claimed, last = {at for _, at, _ in claims}, len(self.aliases)
            in_order = zip(filled, self.unnamed, strict=True)
            claims += [(last, at, name) for at, name in in_order if at not in claimed]

        won: dict[tuple[str, ...], tuple[int, int, str]] = {}
        for rank, place, name in sorted(claims):
            best_rank, *best = won.setdefault(self._quantities[name], (rank, place, name))
            if best_rank == rank and best != [place, name]:
                clash = (
                    f"two columns stand for {name}"
                    if best[1] == name
                    else f"it has both {best[1]} and {name}"
                )
                raise DataError(f"{self.path}, row {index + 1}: {clash}. Keep one.")
        places = {name: at for _, at, name in sorted(won.values(), key=lambda claim: claim[1])}

        found = f"Its {'header' if named else 'first row'} (row {index + 1}) has: "
        found += notes.listed([cells[place] for place in filled])
        for name in self.mapped.keys() - places.keys():
            raise DataError(
                f"{self.path} has no column {self.mapped[name]!r} to read as {name}. {found}."
            )
        for names in map(_units, self.required):
            if names not in won:
                raise DataError(
                    f"{self.path} has no column named {' or '.join(names)}. {found}. "
                    + how_to_map(names[0])
                )
        return places

    def _describe(self, header: Header, above: Sequence[Row], first_row_below: int) -> None:
        said = []
        used = set(header.places.values())
        if unused := [cell for at, cell in enumerate(header.cells) if cell and at not in used]:
            said.append(f"Columns not used: {notes.listed(unused)}.")
        if titles := [text for row in above if (text := " ".join(filter(None, row)).strip())]:
            said.append(
                f"Rows left out above the table: {len(titles)}, such as {titles[0][:60]!r}."
            )
        if header.first_data_row > first_row_below:
            said.append(f"The header goes on to row {header.first_data_row}.")
        if self._positions and first_row_below == len(above) and not self.unnamed:
            said.append(f"It has no known header, so row {len(above) + 1} is read as data.")
        renamed = {
            name: cell
            for name, cell in header.titles.items()
            if name not in (*self.mapped, *self.unnamed) and _key(name) != _key(cell)
        }
        # That video_id was read as id is not worth a note of its own.
        if renamed and (said or any(_key(name) not in _key(renamed[name]) for name in renamed)):
            pairs = [f"{cell} as {name}" for name, cell in renamed.items()]
            said.insert(0, f"Read {notes.listed(pairs)}.")
        if said:
            notes.tell(self.path.name, " ".join(said))


def _further_headers(cells: list[str], below: Sequence[Row]) -> int:
    """Qualtrics follows the names with a row of question texts and, in CSV, one of import ids."""

    def is_header(row: Row) -> bool:
        return any(
            _key(name) == _key(cell) == "responseid" or (cell or "").startswith('{"ImportId"')
            for name, cell in zip(cells, row, strict=False)
        )

    return max((count for count, row in enumerate(below, 1) if is_header(row)), default=0)
