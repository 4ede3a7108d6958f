"""What a server worker and the process of an arm's own code say to each other."""

from typing import NamedTuple

from recommender.batch.views import Participant
from recommender.delivery.delivery import Viewing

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
    limit_s: float


class PlanRequest(NamedTuple):
    viewing: Viewing
    limit_s: float


class Reply(NamedTuple):
    """A slate or a plan as it is stored, or why there is none."""

    answer: str | None = None
    fallback: str | None = None
    problem: str | None = None


Request = SlateRequest | PlanRequest
