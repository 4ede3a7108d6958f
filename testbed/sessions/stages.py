"""The order of a session's pages, and the steps before and after its videos.

A step that the session has already passed changes nothing, so a replay or a second tab is harmless.
"""

import secrets
from collections.abc import Mapping
from typing import Any

from testbed.sessions.errors import Refused
from testbed.sessions.live import Visit
from testbed.sessions.views.offers import network_for
from testbed.settings.fieldwork import Question
from testbed.store import rows
from testbed.store.tables import now_ms
from testbed.study.versions.version import Version

# A session whose videos all failed goes to "stranded", which ends it as "done" does. One
# whose videos are missing on the server waits in "unavailable", which is a kind of "choose".
STAGES = ("consent", "region", "before", "instructions", "choose", "watch", "after", "done")
MAX_TEXT = 2000
# No letters or digits that are mistaken for each other.
_CODE_LETTERS = "ACDEFHJKMNPRTUVWXY34679"


def questions_at(version: Version, stage: str) -> list[Question]:
    return [question for question in version.settings.questions if question.when == stage]


def stage_after(stage: str, version: Version) -> str:
    needed = {
        "region": len(version.regions) > 1,
        "before": bool(questions_at(version, "before")),
        "after": bool(questions_at(version, "after")),
    }
    return next(later for later in STAGES[STAGES.index(stage) + 1 :] if needed.get(later, True))


def move_to(visit: Visit, stage: str, **values: Any) -> None:
    """The completion code is made in the same transaction as the last answer."""
    if stage in ("done", "stranded"):
        own_code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))
        code = visit.version.settings.recruitment.completion_code or own_code
        values |= {"completion_code": code, "finished_at": now_ms()}
    visit.update(stage=stage, **values)


def pick_region(visit: Visit, region: str) -> None:
    if visit.session.stage == "region":
        if region not in visit.version.regions:
            raise Refused
        network = network_for(visit.version, region, visit.session.seed)
        move_to(visit, stage_after("region", visit.version), region=region, network=network)


def read_instructions(visit: Visit) -> None:
    if visit.session.stage == "instructions":
        move_to(visit, "choose")


def answer_questions(visit: Visit, stage: str, given: Mapping[str, str]) -> None:
    """`given` maps a question's id to its text, or to the index of the chosen option."""
    if visit.session.stage != stage or stage not in ("before", "after"):
        return
    answers = []
    for question in questions_at(visit.version, stage):
        value = clean_text(given.get(question.id, ""))
        options = dict(enumerate(visit.version.settings.options_of(question)))
        answer = {str(index): option for index, option in options.items()}.get(value or "")
        if question.required and not value:
            raise Refused("answer_first")
        if value and options and answer is None:
            raise Refused
        passed = None if question.correct is None else answer == question.correct
        text = None if options else value
        answers.append({"question": question.id, "answer": answer, "passed": passed, "text": text})
    rows.insert_answers(visit.connection, visit.session, answers)
    failed = visit.session.failed_checks + sum(answer["passed"] is False for answer in answers)
    move_to(visit, stage_after(stage, visit.version), failed_checks=failed)


def clean_text(text: str) -> str | None:
    # Forms send each line break as two characters, and PostgreSQL cannot hold NUL.
    text = text.replace("\r\n", "\n").replace("\0", "").strip()
    if len(text) > MAX_TEXT:
        raise Refused(status=413)
    return text or None
