"""Keeps the sessions that `only`, `exclude` and `without_flagged` ask for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from analysis.errors import DataError
from analysis.sample.options import ANSWER_PREFIX, FILTER_COLUMNS, Options
from analysis.sample.questions import Question

# Values that a filter may name even though no session has them.
_VOCABULARY = {
    "device": ("phone", "tablet", "desktop"),
    "status": ("completed", "abandoned", "open", "technical"),
    "kind": ("participant", "preview", "bot", "simulated"),
}


@dataclass(frozen=True)
class Removal:
    """`after_treatment`: the arm may have caused what the filter asks about."""

    reason: str
    sessions: int
    by_arm: dict[str, int]
    after_treatment: bool


@dataclass(frozen=True)
class _Trait:
    """What a filter names: each session's `value`, and the values that it could have."""

    name: str
    values: pl.DataFrame
    possible: Sequence[str]
    after_treatment: bool


def filter_sessions(
    sessions: pl.DataFrame, answers: pl.DataFrame, questions: dict[str, Question], options: Options
) -> tuple[pl.DataFrame, tuple[Removal, ...]]:
    rules = []
    for filters, verb in ((options.only, "is not"), (options.exclude, "is")):
        for name, given in filters.items():
            trait = _trait(name, sessions, answers, questions)
            values = _named_values(trait, [given] if isinstance(given, str) else given)
            named = trait.values.filter(pl.col("value").is_in(values))["session_id"]
            matches = pl.col("session_id").is_in(named.implode())
            reason = f"{trait.name} {verb} {' or '.join(values)}"
            rules.append((reason, ~matches if verb == "is" else matches, trait.after_treatment))
    if options.without_flagged:
        rules.append(("flagged by screening", ~pl.col("flagged"), True))
    removals = []
    for reason, keep, after_treatment in rules:
        kept = sessions.filter(keep)
        if kept.is_empty():
            raise DataError(f"No session is left after leaving out those where {reason}.")
        gone = sessions.filter(~keep)["arm"]
        by_arm = dict(gone.drop_nulls().value_counts().sort("arm").rows())
        removals.append(Removal(reason, len(gone), by_arm, after_treatment))
        sessions = kept
    return sessions, tuple(removals)


def _trait(
    name: str, sessions: pl.DataFrame, answers: pl.DataFrame, questions: dict[str, Question]
) -> _Trait:
    column = name.lower()
    # A question may be called region or device. Then it is never guessed which is meant.
    asked = _alike(name.removeprefix(ANSWER_PREFIX), questions)
    if column in FILTER_COLUMNS:
        values = sessions.select("session_id", value=column).drop_nulls()
        if values.is_empty():
            hint = f" For the question, write {ANSWER_PREFIX}{asked[0]}." if asked else ""
            raise DataError(
                f"This data does not record {column}, so it cannot be filtered by it.{hint}"
            )
        return _Trait(column, values, _VOCABULARY.get(column, ()), column == "status")
    if not asked:
        choices = [ANSWER_PREFIX * (q.lower() in FILTER_COLUMNS) + q for q in questions]
        names = ", ".join([*FILTER_COLUMNS, *choices])
        raise DataError(f"Sessions cannot be filtered by {name}, only by {names}.")
    question = questions[asked[0]]
    if not question.options:
        raise DataError(f"Sessions cannot be filtered by {asked[0]}: its answers are free text.")
    values = answers.filter(question=asked[0]).select("session_id", value="answer").drop_nulls()
    return _Trait(f"the answer to {asked[0]}", values, question.options, question.when == "after")


def _named_values(trait: _Trait, given: Sequence[str]) -> list[str]:
    """Commas separate values, except within a value that has them, such as "Yes, often"."""
    present = trait.values["value"].unique().sort().to_list()
    known = dict.fromkeys([*present, *trait.possible])
    chosen = []
    for text in given:
        parts = text.split(",")
        while parts:
            runs = (",".join(parts[:end]) for end in range(len(parts), 0, -1))
            run = next((run for run in runs if _alike(run.strip(), known)), None)
            if run is None:
                raise DataError(
                    f"No session has {trait.name} {parts[0].strip()}. "
                    f"There is {', '.join(present[:30]) or 'none yet'}."
                )
            chosen += _alike(run.strip(), known)
            parts = parts[run.count(",") + 1 :]
    return chosen


def _alike(name: str, known: Collection[str]) -> list[str]:
    return [name] if name in known else [item for item in known if item.lower() == name.lower()]
