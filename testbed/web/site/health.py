"""Whether the site can take participants' answers."""

import sqlite3

import sqlalchemy as sa
from flask import Blueprint, current_app
from flask.typing import ResponseReturnValue

from testbed.store.tables import counters
from testbed.web.base import live_study

blueprint = Blueprint("health", __name__)

# More than a participant's request writes, since a full disk may still have room for one row.
_TRIAL_ROWS = [{"name": f"health {number} {'.' * 1000}", "value": 0} for number in range(32)]


@blueprint.get("/healthz")
def check() -> ResponseReturnValue:
    """Commits a write that leaves nothing behind: reading works long after writing has stopped."""
    try:
        with live_study().database.write() as connection:
            connection.execute(counters.insert(), _TRIAL_ROWS)
            connection.execute(counters.delete().where(counters.c.name.startswith("health ")))
    except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
        current_app.logger.error("The database takes no writes: %s", getattr(error, "orig", error))
        return {"status": "the database takes no writes"}, 503
    return {"status": "ok"}
