"""Named counts that every server process shares: arrivals, withdrawals, tries, closed entry."""

import sqlalchemy as sa

from testbed.store.tables import counters, now_ms

PARTICIPANTS, WITHDRAWN, ENTRY_CLOSED = "participants", "withdrawn", "entry closed"

# Written out, because SQLAlchemy has a separate upsert for each database; this suits both.
_ADD = sa.text(
    "INSERT INTO counters (name, value, expires_at) VALUES (:name, :amount, :expires_at) "
    "ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value"
)
_READ = sa.select(counters.c.value).where(counters.c.name == sa.bindparam("name"))
_EXPIRE = counters.delete().where(
    (counters.c.expires_at < sa.bindparam("now"))
    # The clock has been set back since this count began.
    | (counters.c.name == sa.bindparam("own")) & (counters.c.expires_at > sa.bindparam("latest"))
)


def add(connection: sa.Connection, name: str, amount: int = 1, lasts_s: int | None = None) -> int:
    """Return the new value. The row stays locked until the transaction ends."""
    expires_at = None
    if lasts_s:
        expires_at = now_ms() + 1000 * lasts_s
        connection.execute(_EXPIRE, {"now": now_ms(), "own": name, "latest": expires_at + 1000})
    connection.execute(_ADD, {"name": name, "amount": amount, "expires_at": expires_at})
    return read(connection, name)


def read(connection: sa.Connection, name: str) -> int:
    return connection.execute(_READ, {"name": name}).scalar() or 0


def put(connection: sa.Connection, name: str, value: int) -> None:
    add(connection, name, value - add(connection, name, 0))


def count_withdrawal(connection: sa.Connection, version: str, arm: str) -> None:
    add(connection, WITHDRAWN)
    add(connection, f"{WITHDRAWN} {version} {arm}")


def withdrawals(connection: sa.Connection) -> dict[str, dict[str, int]]:
    """By version and arm."""
    counts: dict[str, dict[str, int]] = {}
    query = sa.select(counters).where(counters.c.name.startswith(f"{WITHDRAWN} "))
    for row in connection.execute(query.order_by(counters.c.name)):
        _, version, arm = row.name.split(" ", 2)
        counts.setdefault(version, {})[arm] = row.value
    return counts
