"""The events that a page sends."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from analysis.dataset.schema import RATINGS
from testbed.sessions.errors import Refused
from testbed.store.tables import now_ms

MAX_BATCH = 500
MAX_EVENTS_PER_VIEW = 20_000
_YEAR_MS = 365 * 86_400_000
Position = Annotated[float, Field(ge=0, le=1e6)]
Milliseconds = Annotated[int, Field(ge=0, le=_YEAR_MS)]
Events = list[dict[str, Any]]


class Event(BaseModel):
    """`page` rises with each page load and `number` counts within it, so a repeat is known."""

    model_config = ConfigDict(extra="forbid", strict=True)

    page: int = Field(ge=0, lt=2**31)
    number: int = Field(ge=0, lt=2**31)
    type: Literal[
        "play",
        "pause",
        "startup",
        "stall",
        "buffering",
        "quality",
        "hidden",
        "visible",
        "blocked",
        "progress",
        "ended",
        "rating",
        "override",
        "error",
    ]
    time_ms: Milliseconds
    position_s: Position | None = None
    duration_ms: Milliseconds | None = None
    planned_position_s: Position | None = None
    planned_ms: int | None = Field(None, ge=0, le=60_000)
    detail: str | None = Field(None, pattern=r"^[\w -]{1,40}$")
    stars: int | None = Field(None, ge=1, le=5)
    height_px: int | None = Field(None, ge=1, le=100_000)

    @model_validator(mode="after")
    def rating_is_whole(self) -> Self:
        if (self.type == "rating") != (self.stars is not None and self.detail in RATINGS):
            raise ValueError("only a rating has stars, and it names one of the four questions")
        return self


_EVENTS = TypeAdapter(Annotated[list[Event], Field(max_length=MAX_BATCH)])


@dataclass(frozen=True)
class Batch:
    """Events, the page that sends them, and that page's clock as it does."""

    events: Events
    page: int | None = None
    time_ms: int = 0

    def before(self, moment_ms: int) -> Events:
        """Those known to have happened by then. An earlier page's precede the sender's load."""
        loaded_at = now_ms() - self.time_ms
        return [
            event
            for event in self.events
            if loaded_at + event["time_ms"] * (event["page"] == self.page) < moment_ms
        ]


def parse_events(text: str | bytes) -> Events:
    try:
        return [vars(event) for event in _EVENTS.validate_json(text)]
    except ValidationError as error:
        raise Refused from error
