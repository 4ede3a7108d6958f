"""Copies every row from one database to another, of either kind."""

import sqlalchemy as sa

from testbed.errors import StudyError
from testbed.store.continuity import is_in_use
from testbed.store.database import Database
from testbed.store.tables import metadata, sessions

_BATCH_ROWS = 5000


def copy_rows(source: Database, target: Database) -> None:
    with source.snapshot() as reading, target.write() as writing:
        if is_in_use(writing):
            raise StudyError(f"{target.place} is in use already, and its sessions would be lost.")
        for table in metadata.sorted_tables:
            result = reading.execute(table.select(), execution_options={"yield_per": _BATCH_ROWS})
            for rows in result.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            sequence = sa.func.pg_get_serial_sequence("sessions", "id")
            writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(sessions.c.id))))
