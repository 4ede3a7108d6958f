"""Whether the site can take participants' answers."""

import math
import sqlite3
import threading
import time

import sqlalchemy as sa
from flask import Blueprint, current_app
from flask.typing import ResponseReturnValue

from testbed.store.database import Database
from testbed.store.tables import counters

blueprint = Blueprint("health", __name__)

REST_S = 0.25
PATIENCE_S = 10
# More than a participant's request writes, since a full disk may still have room for one row.
_TRIAL_ROWS = [{"name": f"health {number} {'.' * 1000}", "value": 0} for number in range(32)]


class Health:
    """Tries a write, since reading works long after writing has stopped.

    Anyone may ask, so one thread tries at a time, and rests between tries. The others get the last
    result, and never wait.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._trying = database, threading.Lock()
        self._rests_until, self._overdue_at = -math.inf, math.inf
        self._has_worked = True

    def takes_writes(self) -> bool:
        if time.monotonic() >= self._rests_until and self._trying.acquire(blocking=False):
            self._overdue_at = time.monotonic() + PATIENCE_S
            try:
                self._has_worked = self._try_writing()
            finally:
                self._rests_until, self._overdue_at = time.monotonic() + REST_S, math.inf
                self._trying.release()
        return self._has_worked and time.monotonic() < self._overdue_at

    def _try_writing(self) -> bool:
        try:
            if self._database.file:
                # A deleted file takes writes for as long as it is open, and keeps none.
                self._database.file.stat()
            with self._database.write() as connection:
                connection.execute(counters.insert(), _TRIAL_ROWS)
                connection.execute(counters.delete().where(counters.c.name.startswith("health ")))
        except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            if self._has_worked:
                cause = getattr(error, "orig", error)
                current_app.logger.error("The database takes no writes: %s", cause)
            return False
        return True


def takes_writes() -> bool:
    return current_app.extensions["health"].takes_writes()


@blueprint.get("/healthz")
def check() -> ResponseReturnValue:
    return {"status": "ok"} if takes_writes() else ({"status": "the database takes no writes"}, 503)
