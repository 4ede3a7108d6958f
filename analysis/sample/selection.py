"""The sample: the sessions that pass the filters, with their views."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.dataset.manifest import About
from analysis.dataset.reader import Dataset
from analysis.dataset.schema import RATINGS
from analysis.errors import DataError
from analysis.inference.clustered import Totals
from analysis.sample.clicks import with_slates
from analysis.sample.filters import Removal, filter_sessions
from analysis.sample.groups import Group, arm_groups, reference_arm
from analysis.sample.options import Options
from analysis.sample.playback import MUCH_LOWER, with_qos_group
from analysis.sample.questions import Question, study_questions
from analysis.sample.screening import with_flags

_VIEW_COLUMNS = [
    *("session_id", "step", "video_id", "cached", "origin", "position", "outcome"),
    *("duration_s", "watched_s", "hidden_ms", "startup_ms", "planned_startup_ms", "buffering_ms"),
    *("due_stalls", "due_stall_ms", "delivered_stalls", "delivered_stall_ms"),
    *("planned_stalls", "planned_stall_ms", "height_px", "relevance", "player_overrides"),
    *("due_switches", "delivered_switches"),
]


@dataclass(frozen=True)
class Sample:
    """Sessions and views have `session`, the row in `sessions`. Views are in step order."""

    about: About
    sessions: pl.DataFrame
    views: pl.DataFrame
    answers: pl.DataFrame
    questions: dict[str, Question]
    arms: tuple[str, ...]
    reference: str | None
    groups: dict[str, Group]
    removals: tuple[Removal, ...]
    endings_inferred: bool

    @property
    def participants_known(self) -> bool:
        return bool(self.about.notes.get("participants_known", True))

    def totals(self, value: pl.Expr | str, where: pl.Expr | None = None) -> Totals:
        """Each session's sum and count of a value, over the views that meet a condition."""
        value = pl.col(value) if isinstance(value, str) else value
        value = value if where is None else pl.when(where).then(value)
        rows = self.views.select("session", value=value).drop_nulls()
        return Totals.of(rows["value"].to_numpy(), rows["session"].to_numpy(), self.sessions.height)

    def sessions_where(self, condition: pl.Expr) -> NDArray[np.bool_]:
        return self.sessions.select(condition.fill_null(False)).to_series().to_numpy()

    def in_arm(self, arm: str) -> NDArray[np.bool_]:
        return self.sessions_where(pl.col("arm") == arm)

    def in_group(self, name: str) -> NDArray[np.bool_]:
        return self.sessions_where(self.groups[name].members)


def select_sample(dataset: Dataset, options: Options) -> Sample:
    flags = {
        "broken": pl.col("playback_error").is_not_null(),
        "fell_back": pl.col("fallback").is_not_null(),
        "much_lower": MUCH_LOWER,
    }
    stars = pl.col(*RATINGS, "overall").cast(pl.Int8)
    waits = pl.col("cut_short").cast(pl.Categorical)
    scan = dataset.scan("views").select(*_VIEW_COLUMNS, "arm", stars, waits, **flags)
    views = with_qos_group(scan.collect(engine="streaming"), dataset.about)
    answers = dataset.scan("answers").select("session_id", "question", "answer", "passed").collect()
    sessions = _sessions(dataset, views, answers).with_row_index("session")
    views = with_slates(dataset, views.drop("arm"))
    views = views.join(sessions.select("session_id", "session"), on="session_id")
    views = views.drop("session_id", "video_id").sort("session", "step")
    unexplained = (views["outcome"].is_null() & views["step"].is_not_null()).any()
    inferred = sessions["status"].has_nulls() and unexplained
    # Simulated viewers who stop early do so for the stalls, and not for want of care.
    watched = (
        views.with_columns(watched_s=pl.lit(None, pl.Float64))
        if dataset.about.source == "simulated"
        else views
    )
    sessions, views = _with_endings(with_flags(sessions, watched), views)
    answers = answers.drop_nulls("question")
    questions = study_questions(dataset.about, answers)
    kept, removals = filter_sessions(sessions, answers, questions, options)
    kept = kept.rename({"session": "unfiltered"}).with_row_index("session")
    if kept.height < sessions.height:
        views = views.filter(pl.col("session").is_in(kept["unfiltered"].implode())).with_columns(
            pl.col("session").replace_strict(kept["unfiltered"], kept["session"])
        )
    planned = [
        arm for version in dataset.about.versions.values() for arm in version.get("arms", ())
    ]
    present = kept["arm"].drop_nulls().unique().sort().to_list()
    arms = tuple(arm for arm in dict.fromkeys(planned + present) if arm in present)
    reference = reference_arm(dataset.about, arms, options.reference)
    return Sample(
        about=dataset.about,
        sessions=kept.drop("unfiltered"),
        views=views,
        answers=answers,
        questions=questions,
        arms=arms,
        reference=reference,
        groups=arm_groups(kept, arms, reference),
        removals=removals,
        endings_inferred=inferred,
    )


def _sessions(dataset: Dataset, views: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Sessions in the order of their ids, so that the order of a file's rows changes no fold."""
    sessions = dataset.sessions
    if sessions.is_empty():
        raise DataError("There is nothing to analyse: the data holds no session yet.")
    seen = views.group_by("session_id").agg(viewed_arm=pl.col("arm").first())
    strangers = seen.join(sessions, on="session_id", how="anti")["session_id"]
    if len(strangers):
        raise DataError(f"Session {strangers.min()!r} has views, and sessions does not list it.")
    checks = (
        answers.drop_nulls("passed").group_by("session_id").agg(wrong=(~pl.col("passed")).sum())
    )
    return (
        sessions.join(seen, on="session_id", how="left")
        .join(checks, on="session_id", how="left")
        .with_columns(
            arm=pl.coalesce("viewed_arm", "arm"),
            failed_checks=pl.coalesce("failed_checks", "wrong"),
        )
        .drop("viewed_arm", "wrong", "recruiter_id")
        .sort("session_id")
    )


def _with_endings(sessions: pl.DataFrame, views: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Fill `status` and `outcome` from each other, or else from the length of the session.

    To leave after a playback error is a technical ending, and no abandonment.
    """
    last = views.group_by("session").agg(
        last_step=pl.col("step").max(),
        last_outcome=pl.col("outcome").last(),
        last_broken=pl.col("broken").last(),
    )
    step = pl.col("last_step")
    by_length = (
        pl.when(step == step.max())
        .then(pl.lit("completed"))
        .when(step.is_not_null())
        .then(pl.lit("abandoned"))
    )
    sessions = sessions.join(last, on="session", how="left", maintain_order="left").with_columns(
        status=pl.coalesce("status", pl.col("last_outcome").replace("continued", "open"), by_length)
    )
    if views["outcome"].has_nulls():
        last_step, status = (sessions[c].gather(views["session"]) for c in ("last_step", "status"))
        outcome = (
            pl.when(pl.col("step") < last_step)
            .then(pl.lit("continued"))
            .when(pl.col("step") == last_step)
            .then(status)
        )
        views = views.with_columns(outcome=pl.coalesce("outcome", outcome))

    def excused(ending: str, broken: str) -> pl.Expr:
        technical = pl.col(ending).replace("abandoned", "technical")
        return pl.when(broken).then(technical).otherwise(ending)

    sessions = sessions.with_columns(excused("status", "last_broken"))
    views = views.with_columns(excused("outcome", "broken"))
    return sessions.drop("last_outcome", "last_broken"), views
