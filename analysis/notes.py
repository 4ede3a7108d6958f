"""How a reader says what it made of a file: what it assumed, ignored or left out.

Notes are warnings of the logger `qosrec.reading`, so Python shows them on standard error unless a
program's logging says otherwise. A file that is read whole, under the documented names, gives none.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

MOST_NAMED = 20
LONGEST_NAME = 200
_log = logging.getLogger("qosrec.reading")


def tell(source: str, text: str) -> None:
    """Say something about `source`, which is usually a file's name."""
    _log.warning("%s: %s", source, text)


def repeat(notes: Iterable[str]) -> None:
    """Say again what was `recorded`."""
    for note in notes:
        _log.warning("%s", note)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    plain = (re.sub(r"[\s\0-\x1f\x7f-\x9f]+", " ", name).strip() for name in names[:MOST_NAMED])
    return ", ".join(name[:LONGEST_NAME] for name in plain) + more


@contextmanager
def recorded(*, withheld: bool = False) -> Iterator[list[str]]:
    """Collect the notes of a block. They reach the user too, unless they are `withheld`."""
    notes: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        notes.append(record.getMessage())
        return not withheld

    _log.filters.insert(0, keep)
    try:
        yield notes
    finally:
        _log.removeFilter(keep)


@contextmanager
def summarised() -> Iterator[None]:
    """While many files are read, give one note for all that differ only in their figures."""
    with recorded(withheld=True) as notes:
        yield
    alike: dict[str, list[str]] = {}
    for note in notes:
        alike.setdefault(re.sub(r"^.*?: |\d[\d,.]*|'.*'", "", note), []).append(note)
    repeat(
        first + f" Likewise in {len(rest):,} more." * bool(rest) for first, *rest in alike.values()
    )


@contextmanager
def shown(show: Callable[[str], None]) -> Iterator[None]:
    """Pass each distinct note of a block to `show`, once."""
    seen: set[str] = set()

    class Showing(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (note := record.getMessage()) not in seen:
                seen.add(note)
                show(note)

    _log.addHandler(handler := Showing())
    try:
        yield
    finally:
        _log.removeHandler(handler)
