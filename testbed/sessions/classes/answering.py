"""The process in which an arm's class and ABR rule run, so that they cannot stop the site."""

import math
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from recommender.batch.sessions import one_session
from recommender.batch.views import View
from recommender.delivery.delivery import Viewing
from recommender.delivery.emulated import EmulatedDelivery
from recommender.errors import last_line_of
from recommender.policies.own.context import SessionContext
from recommender.policies.own.custom import CustomClass
from testbed.errors import StudyError
from testbed.jobs import end_with_parent
from testbed.sessions.classes.messages import (
    ERROR,
    OVERRUN,
    PlanRequest,
    Reply,
    Request,
    SlateRequest,
)
from testbed.sessions.views.offers import dump_plan, dump_slate
from testbed.store import feedback
from testbed.store.database import Database
from testbed.study.folder import Study
from testbed.study.own_code.loading import LoadedCode
from testbed.study.own_code.policies import BundledClass
from testbed.study.own_code.rules import BundledRule
from testbed.study.versions.file import load_version
from testbed.study.versions.version import Version

# The process counts as hung, and is replaced, once it takes longer than this: to load, to learn
# from one view, and to stop after an overrun.
LOADING_S, LEARNING_S, STOPPING_S = 300, 60, 2
# While nobody asks, it learns what other workers have stored. An old version's ends in time.
IDLE_CHECK_S, IDLE_LIFE_S = 1, 600


class _Overrun(BaseException):
    """Not an Exception, so that the policy's own handlers let it through."""


@dataclass
class _Learner:
    """`heard` is the place of the last view that it learnt from. `problem` is yet to be told."""

    policy: BundledClass
    erasures: int = 0
    heard: int = 0
    problem: str | None = None


class _Answerer:
    """Participants, previews and bots each teach a learner of their own."""

    def __init__(self, study: Study, version_id: str, arm: str, hung_at: Any) -> None:
        self._version, self._arm = load_version(study.versions, version_id), arm
        self._database, self._hung_at = Database.of(study), hung_at
        self._learners: dict[str, _Learner] = {}
        if self._version.settings.own_rule_in(arm):
            # This loads the rule and its kernels. A rule that fails here may yet work elsewhere.
            with suppress(StudyError):
                self._version.delivery(arm).plan(Viewing(0, 1.0))
        if self._version.settings.arms[arm].is_class:
            compile_ahead(self._version, arm)
            self._learner("participant")

    def answer(self, request: Request) -> Reply:
        return self._plan(request) if isinstance(request, PlanRequest) else self._slate(request)

    def _slate(self, request: SlateRequest) -> Reply:
        learner = self._learners.get(request.kind)
        if learner and request.newest == learner.heard + 1:
            self._teach(learner, [(request.newest, request.participant.history[-1])])
        else:
            learner = self._learner(request.kind)
        if problem := learner.problem:
            learner.problem = None
            return Reply(None, ERROR, problem)
        person = request.participant
        earlier = [(-1, view.relevance, view.interest) for view in person.history]
        session = one_session(
            request.video, request.barred, earlier, seed=request.seed, network=request.network
        )._replace(participants=[person])
        recommender = self._version.recommender(self._arm, person.region).using(learner.policy)
        code = learner.policy.code
        return self._in_time(lambda: dump_slate(recommender.slate_of(session)), request, code)

    def _plan(self, request: PlanRequest) -> Reply:
        delivery = self._version.delivery(self._arm)
        assert isinstance(delivery, EmulatedDelivery)
        rule = delivery.own_rule
        assert isinstance(rule, BundledRule)
        return self._in_time(lambda: dump_plan(delivery.plan(request.viewing)), request, rule.code)

    def _in_time(self, answer: Callable[[], str], request: Request, code: LoadedCode) -> Reply:
        self._allow(request.limit_s + STOPPING_S)
        try:
            with _interrupted_after(request.limit_s):
                return Reply(answer())
        except _Overrun as overrun:
            place = last_line_of(overrun, code.file.parent)
            problem = f"It took over time_limit_s, {request.limit_s:g} s"
            return Reply(None, OVERRUN, problem + f", at {place}" * bool(place) + ".")

    def keep_learning(self) -> None:
        for kind in list(self._learners):
            self._learner(kind)

    def _learner(self, kind: str) -> _Learner:
        """With all that is stored learnt, in order. After an erasure it starts again."""
        if not self._version.policy(self._arm).learns:
            return self._learners.get("participant") or self._new_learner("participant")
        name = feedback.learner_name(self._version.id, self._arm, kind)
        self._allow(LEARNING_S)
        learner = self._learners.get(kind) or self._new_learner(kind)
        while True:
            with self._database.read() as connection:
                # In this order, no view is learnt from after an erasure that goes unnoticed.
                views = feedback.since(connection, name, learner.heard)
                erasures = feedback.erasures(connection, name)
            if learner.heard and erasures != learner.erasures:
                learner = self._new_learner(kind)
            elif erasures == learner.erasures:
                self._teach(learner, views)
                if len(views) < feedback.READ_AT_ONCE:
                    return learner
            learner.erasures = erasures

    def _teach(self, learner: _Learner, views: list[tuple[int, View]]) -> None:
        """A view that it fails on would fail in every worker, so all still agree."""
        for learner.heard, view in views:
            self._allow(LEARNING_S)
            try:
                learner.policy.hear(view)
            except StudyError as error:
                learner.problem = str(error)

    def _new_learner(self, kind: str) -> _Learner:
        self._allow(LOADING_S)
        policy = self._version.policy(self._arm).untrained()
        assert isinstance(policy, BundledClass)
        _ = policy.instance
        learner = self._learners[kind] = _Learner(policy)
        return learner

    def _allow(self, seconds: float) -> None:
        self._hung_at.value = time.monotonic() + seconds


def answer_requests(
    study: Study,
    version_id: str,
    arm: str,
    stays: bool,
    folder: str,
    pipe: Connection,
    hung_at: Any,
) -> None:
    """Reply once when ready, and then to each request, until the worker has gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = folder
    end_with_parent(lambda: shutil.rmtree(folder, ignore_errors=True))
    answerer: _Answerer | None = None

    def reply_to(request: Request | None) -> Reply:
        nonlocal answerer
        try:
            answerer = answerer or _Answerer(study, version_id, arm, hung_at)
            if request:
                return answerer.answer(request)
            answerer.keep_learning()
            return Reply()
        except Exception as error:
            problem = str(error) if isinstance(error, StudyError) else repr(error)
            return Reply(None, ERROR, problem)
        finally:
            hung_at.value = math.inf

    with suppress(EOFError, OSError):
        pipe.send(reply_to(None))
        asked_at = time.monotonic()
        while stays or time.monotonic() < asked_at + IDLE_LIFE_S:
            if pipe.poll(IDLE_CHECK_S):
                pipe.send(reply_to(pipe.recv()))
                asked_at = time.monotonic()
            elif answerer:
                reply_to(None)


def compile_ahead(version: Version, arm: str) -> None:
    """Load every kernel that a class may need, so that none counts against its time."""

    class AsksEverything:
        def recommend(self, video: str, context: SessionContext) -> list[str]:
            uncached = next(
                (other for other in context.videos if other not in context.cached), video
            )
            return [other for other in (uncached, *context.related(video)) if context.qos(other)]

    for regional in version.regionals:
        recommender = version.recommender(arm, regional.regions[0])
        recommender.using(CustomClass(AsksEverything, version.videos)).slate(0)


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """Windows has no such timer. There, and in code that ignores it, the process is replaced."""
    if sys.platform == "win32":
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Overrun

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
