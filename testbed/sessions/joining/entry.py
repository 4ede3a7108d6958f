"""Joining a study: consent and randomisation."""

import random
import re
import secrets
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from testbed.sessions.errors import Refused
from testbed.sessions.joining.admission import why_closed
from testbed.sessions.joining.withdrawal import find_withdrawn
from testbed.sessions.live import LiveStudy
from testbed.sessions.stages import stage_after
from testbed.sessions.views.offers import network_for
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


def require_place(live: LiveStudy, connection: sa.Connection) -> None:
    if closure := why_closed(live, connection):
        raise Refused("places_held" if closure == "held" else "closed", 403)


def earlier_token(
    live: LiveStudy, connection: sa.Connection, token: str, arrival: Arrival
) -> str | None:
    """That of a participant who has consented before, whether or not they have withdrawn since."""
    if arrival.kind != "participant":
        return None
    known = rows.find_recruit(connection, arrival.recruiter_id) if arrival.recruiter_id else None
    known = known or find_withdrawn(connection, live.secret, token, arrival.recruiter_id)
    return known.token if known else None


def start_session(live: LiveStudy, token: str, arrival: Arrival) -> str:
    """Record consent, and return the session's token: an earlier one's if this is a repeat."""
    version, settings = live.current, live.study.settings
    with live.database.write() as connection:
        # Arrivals take turns on this row, across all server processes.
        counters.add(connection, counters.PARTICIPANTS, 0)
        if earlier := earlier_token(live, connection, token, arrival):
            return earlier
        known = rows.find_session(connection, token)
        if known and (known.kind, known.recruiter_id) == (arrival.kind, arrival.recruiter_id):
            return token
        if known or rows.find_withdrawn(connection, token=token):
            token = new_token()
        if arrival.kind == "participant":
            require_place(live, connection)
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


def set_entry_closed(database: Database, closed: bool) -> None:
    with database.write() as connection:
        counters.put(connection, counters.ENTRY_CLOSED, int(closed))


def new_token() -> str:
    return secrets.token_urlsafe(24)
