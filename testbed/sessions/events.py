"""The events that a page sends, and how they add up in a view's row."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from analysis.dataset.schema import RATINGS
from testbed.sessions.errors import Refused
from testbed.sessions.offers import due_stalls, load_plan
from testbed.store.rows import Row

MAX_BATCH = 500
MAX_EVENTS_PER_VIEW = 20_000
_YEAR_MS = 365 * 86_400_000
Position = Annotated[float, Field(ge=0, le=1e6)]
Milliseconds = Annotated[int, Field(ge=0, le=_YEAR_MS)]


class Event(BaseModel):
    """`page` is random for each page load and `number` counts within it, so a repeat is known."""

    model_config = ConfigDict(extra="forbid", strict=True)

    page: int = Field(ge=0, lt=2**31)
    number: int = Field(ge=0, lt=2**31)
    type: Literal[
        "play",
        "pause",
        "startup",
        "stall",
        "buffering",
        "hidden",
        "visible",
        "blocked",
        "progress",
        "ended",
        "rating",
        "error",
    ]
    time_ms: Milliseconds
    position_s: Position | None = None
    duration_ms: Milliseconds | None = None
    planned_position_s: Position | None = None
    planned_ms: int | None = Field(None, ge=0, le=60_000)
    detail: str | None = Field(None, pattern=r"^[\w -]{1,40}$")
    stars: int | None = Field(None, ge=1, le=5)

    @model_validator(mode="after")
    def rating_is_whole(self) -> Self:
        if (self.type == "rating") != (self.stars is not None and self.detail in RATINGS):
            raise ValueError("only a rating has stars, and it names one of the four questions")
        return self


_BATCH = TypeAdapter(Annotated[list[Event], Field(max_length=MAX_BATCH)])
_TOTALS = {"stall": "delivered_stall_ms", "buffering": "buffering_ms", "visible": "hidden_ms"}


def parse_batch(text: str | bytes) -> list[dict[str, Any]]:
    try:
        return [vars(event) for event in _BATCH.validate_json(text)]
    except ValidationError as error:
        raise Refused from error


def tally(view: Row, new: list[dict[str, Any]]) -> dict[str, Any]:
    """The view's totals and ratings once these events are counted. Submitted ratings are final."""
    names = (*RATINGS, *_TOTALS.values(), "watched_s", "startup_ms")
    values = {name: getattr(view, name) for name in (*names, "delivered_stalls")}
    for event in new:
        kind, duration_ms = event["type"], event["duration_ms"] or 0
        # The player has no way to seek, so the furthest position is the content played.
        position_s = min(event["position_s"] or 0, view.duration_s or float("inf"))
        values["watched_s"] = max(values["watched_s"], position_s)
        if kind in _TOTALS:
            values[_TOTALS[kind]] += duration_ms
        if kind == "stall":
            values["delivered_stalls"] += 1
        elif kind == "startup" and values["startup_ms"] is None:
            values["startup_ms"] = duration_ms
        elif kind == "rating" and view.state == "open":
            values[event["detail"]] = event["stars"]
    if view.plan is not None:
        plan = load_plan(view.plan)
        due = plan.stalls[: due_stalls(plan, values["watched_s"], values["delivered_stalls"])]
        values |= {"due_stalls": len(due), "due_stall_ms": sum(length_ms for _, length_ms in due)}
    return values
