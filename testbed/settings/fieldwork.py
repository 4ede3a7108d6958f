"""Settings of a live study: the session, its questions, recruitment and the server."""

from typing import Literal, Self

from pydantic import model_validator

from testbed.settings.section import Section, setting

NAME = r"^\w[\w .+-]{0,62}$"
WEB_ADDRESS = r"^https?://[^\s/]+(/\S*)?$"
# One text for everybody, or one for each language.
Text = str | dict[str, str]


class SessionSettings(Section):
    views: int = setting(5, "Videos that each participant watches.", ge=1, le=1000)
    slate: int = setting(5, "Recommendations beside each video.", ge=1, le=50)
    first_choices: int = setting(
        20, "Trending videos offered at the start, drawn at random.", ge=1, le=200
    )
    exclude_watched: bool = setting(True, "Never offer a video that the session has shown.")
    require_ratings: bool = setting(True, "Every rating is needed to go on.")
    comment: bool = setting(True, "Offer a comment box with each video.")
    min_watch_s: float = setting(0.0, "Content that must be played before going on.", ge=0)
    abandoned_after_s: int = setting(
        3600,
        "A session idle for this long is abandoned, and frees its place. It may resume.",
        ge=0,
    )


class Question(Section):
    id: str = setting(..., "Its name in the dataset.", example="age", pattern=NAME)
    text: Text = setting(..., "What is asked.", example="How old are you?")
    when: Literal["before", "after"] = setting("before", "before or after the videos.")
    options: list[Text] = setting(
        [], "Answers to choose from. Without them the answer is free text.", max_length=100
    )
    required: bool = setting(True, "It must be answered.")
    correct: str | None = setting(
        None, "The right option, which makes this an attention check.", example="Blue"
    )


class RecruitmentSettings(Section):
    id_parameter: str | None = setting(
        None,
        "The link parameter that holds the recruiter's id. Entry then needs it.",
        example="PROLIFIC_PID",
        pattern=r"^[\w.-]{1,64}$",
    )
    completion_code: str | None = setting(
        None,
        "One code for all who finish. By default each gets their own.",
        example="C1A2B3C4",
        min_length=1,
        max_length=64,
    )
    completion_url: str | None = setting(
        None,
        "Where people go when they finish. {code} and {id} are filled in.",
        example="https://app.prolific.com/submissions/complete?cc={code}",
        pattern=WEB_ADDRESS,
    )
    max_participants: int | None = setting(
        None,
        "Close entry while this many have finished or are still active.",
        example=200,
        ge=0,
    )

    @model_validator(mode="after")
    def id_is_known(self) -> Self:
        if "{id}" in (self.completion_url or "") and not self.id_parameter:
            raise ValueError("completion_url uses {id}, so id_parameter is needed")
        return self


class ServerSettings(Section):
    database: str | None = setting(
        None,
        "A PostgreSQL URL, in place of the SQLite file in the study's folder.",
        example="postgresql://qosrec@localhost/study1",
        pattern=r"^postgres(ql)?(\+psycopg)?://",
    )
    public_url: str | None = setting(
        None,
        "The address that participants use, where a proxy stands in front.",
        example="https://example.org/lab/study1/",
        pattern=WEB_ADDRESS,
    )
    proxies: int | None = setting(
        None,
        "Proxies whose X-Forwarded headers are trusted: 1 with public_url, else 0.",
        example=1,
        ge=0,
        le=5,
    )
    workers: int | None = setting(
        None, "Server processes: one for each core, up to 4.", example=2, ge=1, le=64
    )
    entries_per_minute: int = setting(
        600, "New sessions that one address may start in a minute.", ge=1
    )
