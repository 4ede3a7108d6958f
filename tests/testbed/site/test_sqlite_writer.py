import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from testbed.store import counters
from testbed.store.database import open_database


def write_together(database, second):
    """Two writes that share a commit. Returns what each raised, and what is then stored."""

    def first():
        with database.write() as connection:
            counters.add(connection, "first")
            later.append(pool.submit(other))
            time.sleep(0.3)

    def other():
        with database.write() as connection:
            counters.add(connection, "second")
            second(connection)

    later = []
    with ThreadPoolExecutor(2) as pool:
        errors = [pool.submit(first).exception(), later[0].exception()]
    with database.read() as connection:
        stored = [counters.read(connection, name) for name in ("first", "second")]
    return [error and type(error) for error in errors], stored


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path / "study.db") as database:
        yield database


def test_a_write_that_fails_undoes_only_itself(database):
    assert write_together(database, lambda _: 1 / 0) == ([None, ZeroDivisionError], [1, 0])


def test_no_write_is_acknowledged_if_its_commit_is_lost(database):
    def lose_the_transaction(connection):
        connection.exec_driver_sql("ROLLBACK")

    assert write_together(database, lose_the_transaction) == ([sa.exc.OperationalError] * 2, [0, 0])
    assert write_together(database, lambda _: None) == ([None, None], [1, 1])
