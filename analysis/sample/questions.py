"""The study's own questions, from its settings and from the answers that were given."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from analysis.dataset.manifest import About

# A study offers no more. A table made by hand that has more holds free text as its answers.
MAX_OPTIONS = 100


@dataclass(frozen=True)
class Question:
    """`when` is before or after the videos, if known. Free text has no options."""

    text: str
    when: str | None = None
    options: tuple[str, ...] = ()


def study_questions(about: About, answers: pl.DataFrame) -> dict[str, Question]:
    """By id, in the study's order, with every option that any version offered."""
    questions: dict[str, Question] = {}

    def add(name: str, question: Question) -> None:
        earlier = questions.get(name, question).options
        questions[name] = replace(question, options=(*dict.fromkeys(earlier + question.options),))

    for version in about.versions.values():
        for asked in version.get("questions", ()):
            text, *options = (_as_stored(t, version) for t in (asked["text"], *asked["options"]))
            add(asked["id"], Question(text, asked["when"], tuple(options)))
    given = answers.group_by("question").agg(pl.col("answer").drop_nulls().unique().sort())
    for name, chosen in given.sort("question").rows():
        asked = questions.get(name)
        is_choice = bool(asked.options) if asked else len(chosen) <= MAX_OPTIONS
        add(name, replace(asked or Question(name), options=tuple(chosen) if is_choice else ()))
    return questions


def _as_stored(text: str | dict[str, str], version: dict[str, Any]) -> str:
    """Answers are stored in the study's first language."""
    return text if isinstance(text, str) else text[version["language"]]
