"""A researcher's own policy: one plain function, called once for each video."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice

import numpy as np

from recommender.errors import RecommenderError
from recommender.policies.candidates import Candidates, Situation, in_order
from recommender.policies.search import new_search, relevance_table

# A function that yields repeats for ever must still end.
MAX_RETURNED = 100_000


class PolicyContext:
    """What a researcher's function may know, with videos as their ids."""

    def __init__(self, ids: Sequence[str], situation: Situation, trending: np.ndarray) -> None:
        self._ids, self._situation = ids, situation
        self.index = {video: index for index, video in enumerate(ids)}
        self.slate = situation.slate
        self.trending = [ids[index] for index in trending]

    @cached_property
    def cached(self) -> frozenset[str]:
        return frozenset(compress(self._ids, self._situation.cached))

    def related(self, video: str) -> dict[str, float]:
        """The video's related list, best first and filled to a slate, as id -> relevance."""
        graph = self._situation.filled
        entries = graph.list_of(self.index[video])
        ids = [self._ids[index] for index in graph.related[entries].tolist()]
        return dict(zip(ids, graph.relevance[entries].tolist(), strict=True))


@dataclass(frozen=True)
class Custom:
    """`function(video, context)` returns ids, best first. Relevance is looked up over two hops."""

    function: Callable[[str, PolicyContext], Iterable[str]]
    ids: Sequence[str]
    trending: np.ndarray

    def candidates(self, situation: Situation) -> Candidates:
        context = PolicyContext(self.ids, situation, self.trending)
        length = situation.slate + situation.spare
        table = np.full((len(self.ids), length), -1, np.int32)
        for index, video in enumerate(self.ids):
            row = self._ask(video, context, length)
            table[index, : len(row)] = row
        graph = situation.filled
        search = new_search(graph, depth=2, width=graph.size)
        return in_order(table, relevance_table(graph, search, table))

    def _ask(self, video: str, context: PolicyContext, length: int) -> list[int]:
        name = getattr(self.function, "__name__", "function")
        try:
            returned = list(islice(self.function(video, context), MAX_RETURNED))
        except Exception as error:
            raise RecommenderError(
                f"The policy {name}() failed on video '{video}': {type(error).__name__}: {error}"
            ) from error
        row: dict[int, None] = {}
        for other in returned:
            if not isinstance(other, str) or other not in context.index:
                raise RecommenderError(
                    f"The policy {name}() returned {other!r} for video '{video}', "
                    "which is not an id in the catalog."
                )
            if other != video:
                row[context.index[other]] = None
            if len(row) == length:
                break
        return list(row)
