"""The dataset's tables and columns. The codebook in datapackage.json is made from this."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

FORMAT_VERSION = 2
# Significant digits of a policy's estimates, scores and probabilities.
ESTIMATE_DIGITS = 7
RATINGS = ("interest", "qos", "qor", "qoe")
STAR_COLUMNS = (*RATINGS, "overall", "stars")
# The `detail` of a wait that the participant did not sit through.
CUT_SHORT = "cut short"

ColumnType = Literal["string", "integer", "number", "boolean", "datetime"]
DTYPES: dict[ColumnType, pl.DataType] = {
    "string": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "datetime": pl.Datetime("ms", "UTC"),
}


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    description: str
    required: bool = False
    private: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]


_SESSION = Column("session_id", "string", "Random id of the session.", required=True)
_ARM = Column("arm", "string", "The session's experimental condition.", required=True)
_STEP = Column("step", "integer", "Place of the view in its session, from 1.", required=True)

SESSIONS = Table(
    "sessions",
    "One row for each participant's visit.",
    (
        _SESSION,
        _ARM,
        Column("version", "string", "The study version that the session started with and kept."),
        Column("kind", "string", "participant, preview, bot or simulated."),
        Column("region", "string", "The region that the participant picked."),
        Column("network", "string", "The emulated path to the origins, where the study has one."),
        Column("access", "string", "The emulated access link, where the study has one."),
        Column("language", "string", "Language of the pages."),
        Column("device", "string", "phone, tablet or desktop."),
        Column(
            "status",
            "string",
            "completed; abandoned; open (recently active, so it may go on); "
            "or technical (left after a video failed, which is not abandonment).",
        ),
        Column("views", "integer", "Number of rows that the session has in views."),
        Column("technical_failures", "integer", "Videos that failed to play and were replaced."),
        Column("failed_checks", "integer", "Attention checks answered wrongly."),
        Column("started_at", "datetime", "When consent was given."),
        Column("ended_at", "datetime", "When the session was last active."),
        Column("recruiter_id", "string", "The id from the recruiter's link.", private=True),
    ),
)

VIEWS = Table(
    "views",
    "One row for each video watched or rated. One that failed before either is only in events.",
    (
        _SESSION,
        _ARM,
        _STEP,
        Column("video_id", "string", "The video watched.", required=True),
        Column("cached", "boolean", "The video was deliverable in high QoS.", required=True),
        Column("interest", "integer", "Interest in the content, 1 to 5 stars.", required=True),
        Column("qos", "integer", "Satisfaction with playback, 1 to 5 stars.", required=True),
        Column(
            "qor",
            "integer",
            "Relevance of the slate, 1 to 5 stars; not asked of an empty one.",
            required=True,
        ),
        Column("qoe", "integer", "Overall enjoyment, 1 to 5 stars.", required=True),
        Column(
            "overall",
            "integer",
            "The fifth question of CABaRet logs, on the video and its slate together, 1 to 5.",
        ),
        Column(
            "origin",
            "string",
            "How the video was reached: trending (the first choice), slate (a click on the "
            "previous view's slate) or fresh (any other way).",
        ),
        Column("position", "integer", "Its place, from 1, in the list that it was chosen from."),
        Column("nudged", "boolean", "It came from a slate and was not in that slate's baseline."),
        Column("relevance", "number", "Its relevance to the previous video; 0 is unrelated."),
        Column(
            "outcome",
            "string",
            "continued; completed (the last step, submitted); abandoned (the session ended here); "
            "open (the session may go on); or technical (this video or the next failed).",
        ),
        Column("duration_s", "number", "Length of the video."),
        Column("watched_s", "number", "Content played, counted once. Waits and seeks add nothing."),
        Column("hidden_ms", "integer", "Time during which the tab was hidden."),
        Column("startup_ms", "integer", "From pressing Play to the first moving picture."),
        Column("buffering_ms", "integer", "Natural buffering, which the study did not plan."),
        Column("planned_startup_ms", "integer", "Start-up delay that the study planned."),
        Column("planned_stalls", "integer", "Stalls planned in the whole video."),
        Column("planned_stall_ms", "integer", "Their total length."),
        Column("due_stalls", "integer", "Planned stalls within the content that was played."),
        Column("due_stall_ms", "integer", "Their total planned length."),
        Column(
            "delivered_stalls", "integer", "Stalls that began, one that was cut short included."
        ),
        Column("delivered_stall_ms", "integer", "Time sat through them, measured in the browser."),
        Column(
            "cut_short",
            "string",
            "startup, stall or buffering, if the view ended during such a wait. The time sat "
            "through it is in that wait's total.",
        ),
        Column(
            "player_overrides",
            "integer",
            "Seeks, changes of speed and switches to another video, each undone where possible.",
        ),
        Column(
            "playback_error",
            "string",
            "The error that stopped the video after some of it was watched, or a star was given.",
        ),
        Column("height_px", "integer", "The picture's height, where the arm lowered all of it."),
        Column("top_height_px", "integer", "Where quality switches: the best that it could have."),
        Column("planned_height_px", "integer", "The planned height, on average over the video."),
        Column("planned_kbps", "integer", "The planned rungs' bitrate, on average over the video."),
        Column("planned_switches", "integer", "Changes of quality planned in the whole video."),
        Column("due_switches", "integer", "Those within the content that was played."),
        Column("delivered_height_px", "number", "The frames' height, over the content played."),
        Column("delivered_kbps", "number", "The bitrate of the rungs shown, over the same."),
        Column("delivered_switches", "integer", "Changes of quality that the browser showed."),
        Column("planned_stars", "number", "The quality model's rating of the whole plan, 1 to 5."),
        Column(
            "abr_fallback",
            "string",
            "Why bola planned it, not the researcher's rule: error, overrun, busy or unasked.",
        ),
        Column(
            "fallback",
            "string",
            "Why the slate beside it is the baseline in place of the arm's class: error, overrun "
            "or busy. It is unasked, and has no slate, if the server stopped before showing it.",
        ),
        Column("opened_at", "datetime", "When the view opened."),
        Column("closed_at", "datetime", "When its ratings were submitted."),
        Column("comment", "string", "The participant's optional comment.", private=True),
    ),
)

RECOMMENDATIONS = Table(
    "recommendations",
    "One row for each position of the slate shown beside a view.",
    (
        _SESSION,
        _STEP,
        Column("position", "integer", "Place in the slate, from 1.", required=True),
        Column("video_id", "string", "The video shown there.", required=True),
        Column("cached", "boolean", "That video was cached.", required=True),
        Column("nudged", "boolean", "That video is nowhere in the baseline."),
        Column("relevance", "number", "Relevance to the video being watched, 0 (unrelated) to 1."),
        Column("clicked", "boolean", "It was chosen as the next video."),
        Column("baseline_video_id", "string", "The video at this position without nudging."),
        Column("baseline_relevance", "number", "Relevance of that baseline video."),
        Column("estimated_qos", "number", "The qoe policy's estimate of QoS, in stars."),
        Column("estimated_interest", "number", "The qoe policy's estimate of interest, in stars."),
        Column("score", "number", "The score that the policy gave it."),
        Column("probability", "number", "The policy's chance of offering it, by its own account."),
    ),
)

EVENTS = Table(
    "events",
    "What the player and the page logged, one row for each event.",
    (
        _SESSION,
        _STEP,
        Column("video_id", "string", "The video in the player."),
        Column("page", "integer", "Id of the page load; a reload or another tab has a new one."),
        Column("number", "integer", "Order of the event within its page load."),
        Column(
            "type",
            "string",
            "play, pause, startup, stall, buffering, quality, hidden, visible, blocked, progress, "
            "ended, rating, override or error.",
            required=True,
        ),
        Column("time_ms", "integer", "Time since the page loaded, by the browser's clock."),
        Column("position_s", "number", "Position in the video."),
        Column("duration_ms", "integer", "Length of a startup, stall, buffering or hidden spell."),
        Column("planned_position_s", "number", "Where a stall or a change of quality was planned."),
        Column("planned_ms", "integer", "Planned length of a stall or of the start-up delay."),
        Column(
            "detail",
            "string",
            "Name of a rating, kind of an override, code of an error, or `cut short` for a wait "
            "that was not sat through.",
        ),
        Column("stars", "integer", "Value of a rating."),
        Column("height_px", "integer", "Height of the first frame shown in a quality."),
        Column("received_at", "datetime", "When the server stored the event."),
    ),
)

QUALITY = Table(
    "quality",
    "One row for each planned spell of one quality, in a live view whose quality switches.",
    (
        _SESSION,
        _STEP,
        Column("start_s", "number", "Where it starts. It lasts until the next.", required=True),
        Column("height_px", "integer", "The picture's height.", required=True),
        Column("kbps", "number", "The rung's bitrate. Empty for as many as the picture needs."),
    ),
)

CACHES = Table(
    "caches",
    "The cached videos of each region.",
    (
        Column("version", "string", "The study version."),
        Column("region", "string", "The region.", required=True),
        Column("video_id", "string", "A cached video.", required=True),
    ),
)

ANSWERS = Table(
    "answers",
    "Answers to the study's own questions before and after the videos.",
    (
        _SESSION,
        Column("question", "string", "The question's id in the study file.", required=True),
        Column("answer", "string", "The chosen option. Free text is in `text`."),
        Column("passed", "boolean", "For an attention check, whether the answer was right."),
        Column("text", "string", "A free-text answer.", private=True),
    ),
)

TABLES = {
    table.name: table
    for table in (SESSIONS, VIEWS, RECOMMENDATIONS, EVENTS, QUALITY, CACHES, ANSWERS)
}
