"""Sessions that no person plays, for the simulator and for checks of a study."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.batch.sessions import ANSWER_DRAWS, Sessions, new_sessions
from recommender.batch.views import Participant
from recommender.catalog.regional import RegionalCatalog
from recommender.compiled import draw
from recommender.delivery.networks import give_networks
from testbed.settings.study import StudySettings
from testbed.study.versions.version import Version


@dataclass(frozen=True)
class Arrivals:
    """Session n is in region n modulo their number, and its seed is draw n of `stream`.

    A researcher's own classes need the sessions `as_participants` too.
    """

    version: Version
    regional: RegionalCatalog
    stream: int
    as_participants: bool = False

    def numbers(self, block: range) -> np.ndarray:
        """Those of the block that are in these regions."""
        regions = len(self.version.regions)
        if len(self._regions) == regions:
            return np.arange(block.start, block.stop)
        rounds = np.arange(block.start // regions, block.stop // regions + 1)
        numbers = (rounds[:, None] * regions + self._regions).ravel()
        return numbers[(numbers >= block.start) & (numbers < block.stop)]

    def sessions(self, numbers: np.ndarray) -> Sessions:
        """Their first videos are still to be set."""
        version, session = self.version, self.version.settings.session
        sessions = new_sessions(numbers, self.stream, session.views, session.exclude_watched)
        if version.networks:
            give_networks(*self._networks, sessions.now)
        if not self.as_participants:
            return sessions
        people = [
            Participant(
                version.regions[number % len(version.regions)],
                version.networks.names[network] if version.networks else None,
                drawn_answers(version.settings, seed),
            )
            for number, network, seed in sessions.now[["number", "network", "seed"]].tolist()
        ]
        return sessions._replace(participants=people, ids=version.videos.id_array)

    @cached_property
    def _regions(self) -> np.ndarray:
        return np.flatnonzero(np.isin(self.version.regions, self.regional.regions))

    @cached_property
    def _networks(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each region's networks start, and all of them in one array."""
        networks = self.version.networks
        lists = [networks.by_region[name] for name in self.version.regions] if networks else []
        return np.cumsum([0, *map(len, lists)]), np.array([n for own in lists for n in own], int)


def drawn_answers(settings: StudySettings, seed: int) -> dict[str, str | None]:
    """Any option alike, the right one of an attention check, and no free text."""
    answers: dict[str, str | None] = {}
    for number, question in enumerate(settings.questions):
        if question.when == "before":
            options = [question.correct] if question.correct else settings.options_of(question)
            drawn = options[draw(seed, ANSWER_DRAWS + number) % len(options)] if options else None
            answers[question.id] = drawn
    return answers
