"""The session loop."""

from collections.abc import Sequence
from typing import Protocol

from recommender.batch.sessions import Sessions
from recommender.batch.step import Step
from recommender.delivery.delivery import Delivery
from recommender.recommending import Recommender
from testbed.simulation.viewers.fitted import Viewers


class Cache(Protocol):
    def serve(self, sessions: Sessions) -> None:
        """Mark the sessions whose video is cached, and hear their requests."""


class Collector(Protocol):
    def collect(self, step: Step) -> None: ...


def play(
    sessions: Sessions,
    cache: Cache,
    policy: Recommender,
    delivery: Delivery,
    viewers: Viewers,
    collectors: Sequence[Collector],
) -> None:
    """Play a batch of sessions from their first view until the last has ended."""
    viewers.start(sessions)
    while sessions.count:
        cache.serve(sessions)
        slates = policy.recommend(sessions)
        playback = delivery.play(sessions)
        responses = viewers.respond(sessions, slates, playback)
        step = Step(sessions, slates, playback, responses)
        policy.learn(step)
        for collector in collectors:
            collector.collect(step)
        sessions = step.going_on()
