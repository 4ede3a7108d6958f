"""Withdrawing from a study, and knowing those who have."""

import sqlalchemy as sa

from testbed.sessions.joining.pay import reason_to_pay
from testbed.sessions.keys import derived_key
from testbed.store import counters, feedback, overview, rows
from testbed.store.database import Database
from testbed.study.folder import Study
from testbed.study.versions.file import load_record


def withdraw(study: Study, database: Database, token: str) -> None:
    """Erase all that a session stored, and free its place under the cap.

    A count stays, and a keyed hash that refuses a second entry. Someone who had earned their pay
    also keeps their id and code, which are then linked to no answer or arm.
    """
    secret = study.secret()
    with database.write() as connection:
        counters.add(connection, counters.PARTICIPANTS, 0)
        session = rows.lock_session(connection, token)
        if session and session.kind == "participant":
            [work] = overview.work_done(connection, 0, session)
            settings = load_record(study.versions, session.version).settings["session"]
            is_payable = reason_to_pay(work, settings) is not None
            rows.insert_withdrawn(
                connection,
                token=token,
                recruiter_hash=session.recruiter_id and _hash(secret, session.recruiter_id),
                recruiter_id=session.recruiter_id if is_payable else None,
                completion_code=session.completion_code,
            )
            counters.add(connection, counters.PARTICIPANTS, -1)
            counters.count_withdrawal(connection, session.version, session.arm)
        if session:
            feedback.count_erasure(connection, session)
            rows.delete_session(connection, session)
    database.scrub()


def find_withdrawn(
    connection: sa.Connection, secret: str, token: str, recruiter_id: str | None
) -> rows.Row | None:
    """By the recruiter's id where there is one, since several people may share a browser."""
    if recruiter_id:
        return rows.find_withdrawn(connection, recruiter_hash=_hash(secret, recruiter_id))
    return rows.find_withdrawn(connection, token=token)


def _hash(secret: str, recruiter_id: str) -> str:
    return derived_key(secret, f"withdrawn {recruiter_id.casefold()}")
