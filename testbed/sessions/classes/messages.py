"""What a server worker and the process of a policy class say to each other."""

from typing import NamedTuple

from recommender.batch.views import Participant

# Why a view has the baseline. It is UNASKED, and has no slate, until the class has been asked.
ERROR, OVERRUN, BUSY, UNASKED = "error", "overrun", "busy", "unasked"


class SlateRequest(NamedTuple):
    """`kind` is the session's, and `barred` holds the videos that it must not be offered.

    `newest` is the place among the learner's feedback of the session's last view, if it has only
    now been stored.
    """

    kind: str
    participant: Participant
    video: int
    barred: list[int]
    seed: int
    network: int
    newest: int | None


class Reply(NamedTuple):
    """A slate as it is stored, or why there is none."""

    slate: str | None = None
    fallback: str | None = None
    problem: str | None = None
