"""Answers to the study's own questions, counted by option and arm."""

from dataclasses import dataclass

import polars as pl

from analysis.errors import NotEstimable
from analysis.sample.selection import Sample


@dataclass(frozen=True)
class Answers:
    """`counts` is indexed [option][arm], and is empty for free text, which may be private."""

    text: str
    when: str | None
    counts: dict[str, dict[str, int]]
    unanswered: dict[str, int]


def answer_counts(sample: Sample) -> dict[str, Answers]:
    if sample.answers.is_empty():
        raise NotEstimable("the data holds no answer to a question of the study's own")
    chosen = sample.answers.drop_nulls("answer").join(
        sample.sessions.select("session_id", "arm"), on="session_id"
    )

    def sessions_by(rows: pl.DataFrame, *keys: str) -> dict[tuple[str, ...], int]:
        counts = rows.group_by(keys).agg(pl.col("session_id").n_unique())
        return {tuple(key): count for *key, count in counts.rows()}

    everyone = sessions_by(sample.sessions, "arm")
    answered = sessions_by(chosen, "question", "arm")
    picked = sessions_by(chosen, "question", "answer", "arm")
    return {
        name: Answers(
            question.text,
            question.when,
            {
                option: {arm: picked.get((name, option, arm), 0) for arm in sample.arms}
                for option in question.options
            },
            {arm: everyone[arm,] - answered.get((name, arm), 0) for arm in sample.arms}
            if question.options
            else {},
        )
        for name, question in sample.questions.items()
    }
