"""Joining and leaving a study: admission, randomisation and withdrawal."""

import random
import re
import secrets
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from testbed.sessions.errors import Refused
from testbed.sessions.live import LiveStudy
from testbed.sessions.offers import network_for
from testbed.sessions.stages import stage_after
from testbed.store import counters, rows
from testbed.store.database import Database
from testbed.store.tables import now_ms

Kind = Literal["participant", "preview", "bot"]
# Each block holds every arm this many times, in random order.
BLOCK_REPEATS = 2
_NOT_IDS = {"null", "none", "undefined", "nan", "survey_code", "prolific_pid"}


@dataclass(frozen=True)
class Arrival:
    """Only a preview may ask for an arm."""

    kind: Kind = "participant"
    recruiter_id: str | None = None
    arm: str | None = None
    language: str = "en"
    device: str = "desktop"
    address: str = ""


def checked_recruiter_id(value: str, parameter: str) -> str:
    """Refuse an empty id, or a placeholder such as {{%PROLIFIC_PID%}} that was never filled."""
    value = value.strip()
    if not re.fullmatch(r"[\w.@+-]{1,128}", value) or value.lower() in {
        *_NOT_IDS,
        parameter.lower(),
    }:
        raise Refused("bad_link")
    return value


def arm_of(arrival_number: int, arms: list[str], seed: str) -> str:
    """Permuted blocks: at any moment the arms' sizes differ by at most BLOCK_REPEATS."""
    block = arms * BLOCK_REPEATS
    index, place = divmod(arrival_number, len(block))
    random.Random(f"{seed} block {index}").shuffle(block)
    return block[place]


def entry_is_open(live: LiveStudy, connection: sa.Connection) -> bool:
    cap = live.study.settings.recruitment.max_participants
    return (
        bool(live.current.source_kinds)
        and not counters.read(connection, counters.ENTRY_CLOSED)
        and (cap is None or counters.read(connection, counters.PARTICIPANTS) < cap)
    )


def start_session(live: LiveStudy, token: str, arrival: Arrival) -> str:
    """Record consent, and return the session's token: an earlier one's if this is a repeat."""
    version, settings = live.current, live.study.settings
    with live.database.write() as connection:
        # Arrivals take turns on this row, across all server processes.
        counters.add(connection, counters.PARTICIPANTS, 0)
        if arrival.recruiter_id and (known := rows.find_recruit(connection, arrival.recruiter_id)):
            return known.token
        if known := rows.find_session(connection, token):
            if (known.kind, known.recruiter_id) == (arrival.kind, arrival.recruiter_id):
                return token
            token = new_token()
        if arrival.kind == "participant":
            if not entry_is_open(live, connection):
                raise Refused("closed", 403)
            entries = live.count_try(connection, "entry", arrival.address, lasts_s=60)
            if entries > settings.server.entries_per_minute:
                raise Refused("busy", 429)
            counters.add(connection, counters.PARTICIPANTS)
        stream = f"{settings.seed} {version.id} {arrival.kind}"
        number = counters.add(connection, f"arrivals {version.id} {arrival.kind}") - 1
        seed = random.Random(f"{stream} session {number}").getrandbits(62)
        region = version.regions[0] if len(version.regions) == 1 else None
        rows.insert_session(
            connection,
            token=token,
            public_id=f"s{secrets.token_hex(8)}",
            recruiter_id=arrival.recruiter_id,
            version=version.id,
            arm=arrival.arm or arm_of(number, list(settings.arms), stream),
            kind=arrival.kind,
            seed=seed,
            language=arrival.language,
            device=arrival.device,
            region=region,
            network=network_for(version, region, seed) if region else None,
            stage=stage_after("consent", version),
            step=1,
            started_at=now_ms(),
            seen_at=now_ms(),
        )
    return token


def withdraw(database: Database, token: str) -> None:
    """Erase all that a session stored. Only a count stays, and its place under the cap is freed."""
    with database.write() as connection:
        counters.add(connection, counters.PARTICIPANTS, 0)
        if session := rows.lock_session(connection, token):
            rows.delete_session(connection, session)
            if session.kind == "participant":
                counters.add(connection, counters.PARTICIPANTS, -1)
                counters.add(connection, counters.WITHDRAWN)
    database.scrub()


def set_entry_closed(database: Database, closed: bool) -> None:
    with database.write() as connection:
        counters.put(connection, counters.ENTRY_CLOSED, int(closed))


def new_token() -> str:
    return secrets.token_urlsafe(24)
