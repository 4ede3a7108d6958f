"""What a server worker and the process of a policy class say to each other."""

from typing import NamedTuple

from recommender.recommending import Slot
from recommender.views import Participant

# Why a view has the baseline. It is UNASKED from its opening until the class has been asked.
ERROR, OVERRUN, BUSY, UNASKED = "error", "overrun", "busy", "unasked"


class SlateRequest(NamedTuple):
    """`kind` is the session's, and `barred` holds the videos that it must not be offered."""

    kind: str
    participant: Participant
    video: int
    barred: list[int]
    seed: int
    network: int


class Reply(NamedTuple):
    """A slate, or why there is none."""

    slate: list[Slot] | None = None
    fallback: str | None = None
    problem: str | None = None
