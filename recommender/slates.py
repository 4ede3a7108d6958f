"""From candidates to a slate. The site, the simulator and the Python API all call `make_slate`."""

from typing import NamedTuple

import numpy as np

from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.compiled import below, draw, inlined, uniform
from recommender.policies.candidates import Candidates
from recommender.policies.qoe import Scoring, estimate, estimated_interest, experience
from recommender.policies.search import contains, insert_ranked


class SlateRules(NamedTuple):
    size: int = 5
    max_nudged: int = 5
    shuffle: bool = False


class Viewing(NamedTuple):
    """The session's state: the first `excluded_count` of `excluded` may not be offered."""

    video: int
    excluded: np.ndarray
    excluded_count: int
    seed: int
    network: int
    interest_shift: float


class SlateBuffer(NamedTuple):
    """Where a slate and its baseline are written."""

    video: np.ndarray
    relevance: np.ndarray
    nudged: np.ndarray
    baseline: np.ndarray
    baseline_relevance: np.ndarray
    ranked: np.ndarray
    ranked_score: np.ndarray


def new_slate_buffer(size: int) -> SlateBuffer:
    types = (np.int32, np.float32, np.bool_, np.int32, np.float32, np.int32, np.float32)
    # Each array gets cache lines of its own, or threads with neighbouring buffers slow each other.
    return SlateBuffer(*(np.zeros(size + 128, kind)[64 : 64 + size] for kind in types))


@inlined
def make_slate(
    graph: RelatedGraph,
    fill: Fill,
    cached: np.ndarray,
    candidates: Candidates,
    row: int,
    scoring: Scoring | None,
    rules: SlateRules,
    viewing: Viewing,
    out: SlateBuffer,
) -> int:
    """Write the slate and its baseline to `out`, and return their length.

    The baseline is the top of the related list, then `fill`. The slate takes the candidates of
    `row` that are not excluded: in order, by lot where they have shares, or by score where there
    is a `scoring`. A video outside the baseline is nudged, and counts towards the cap. What is
    left is topped up from the baseline.
    """
    sieve = 0
    for index in range(viewing.excluded_count):
        sieve |= 1 << (viewing.excluded[index] & 63)
    size = _take_baseline(graph, fill, rules.size, viewing, sieve, out)

    columns = candidates.video.shape[1]
    if scoring is not None:
        columns = _rank(candidates, row, scoring, cached, viewing, sieve, out)
    # Systematic sampling: a candidate is drawn if its share carries the sum past a whole number.
    by_lot = candidates.share.shape[1] > 0
    lot = uniform(viewing.seed)
    count, nudges, taken = 0, 0, 0
    for place in range(columns):
        column = place if scoring is None else out.ranked[place]
        video = candidates.video[row, column]
        if video < 0 or count == size:
            break
        if by_lot and candidates.share[row, column] > 0:
            lot += candidates.share[row, column]
            if lot < 1:
                continue
            lot -= 1
        if _is_excluded(viewing, sieve, video):
            continue
        places = 0
        for index in range(size):
            places |= (out.baseline[index] == video) << index
        nudged = places == 0
        if nudges + nudged > rules.max_nudged:
            continue
        out.video[count], out.nudged[count] = video, nudged
        out.relevance[count] = candidates.relevance[row, column]
        count, nudges, taken = count + 1, nudges + nudged, taken | places

    for index in range(size):
        if count == size:
            break
        out.video[count], out.nudged[count] = out.baseline[index], False
        out.relevance[count] = out.baseline_relevance[index]
        count += 1 - ((taken >> index) & 1)
    if rules.shuffle:
        _shuffle(out, size, viewing.seed)
    return size


@inlined
def _is_excluded(viewing: Viewing, sieve: int, video: int) -> bool:
    """`sieve` has a bit for each excluded video modulo 64, which settles most cases at once."""
    return (sieve >> (video & 63)) & 1 != 0 and contains(
        viewing.excluded, viewing.excluded_count, video
    )


@inlined
def _take_baseline(
    graph: RelatedGraph, fill: Fill, size: int, viewing: Viewing, sieve: int, out: SlateBuffer
) -> int:
    count = 0
    for edge in range(graph.start[viewing.video], graph.start[viewing.video + 1]):
        video = graph.related[edge]
        if not _is_excluded(viewing, sieve, video):
            out.baseline[count], out.baseline_relevance[count] = video, graph.relevance[edge]
            count += 1
            if count == size:
                return count
    lists, reserve = fill
    first, end = lists.start[viewing.video], lists.start[viewing.video + 1]
    for index in range(first, end + len(reserve)):
        video = lists.related[index] if index < end else reserve[index - end]
        if not (
            video == viewing.video
            or _is_excluded(viewing, sieve, video)
            or contains(out.baseline, count, video)
        ):
            out.baseline[count] = video
            out.baseline_relevance[count] = lists.relevance[index] if index < end else 0
            count += 1
            if count == size:
                break
    return count


@inlined
def _rank(
    candidates: Candidates,
    row: int,
    scoring: Scoring,
    cached: np.ndarray,
    viewing: Viewing,
    sieve: int,
    out: SlateBuffer,
) -> int:
    """Put the best columns in out.ranked. Rows are in falling relevance, so ties go to interest."""
    count = 0
    rises_with_both = min(scoring.weights) >= 0
    for column in range(candidates.video.shape[1]):
        video = candidates.video[row, column]
        if video < 0:
            break
        relevance = candidates.relevance[row, column]
        interest = estimated_interest(scoring, relevance, viewing.interest_shift)
        if rises_with_both and count == len(out.ranked):
            ceiling = np.float32(experience(scoring.weights, scoring.cached_stars, interest))
            if ceiling <= out.ranked_score[count - 1]:
                break
        if not _is_excluded(viewing, sieve, video):
            _, score = estimate(scoring, viewing.network, video, cached[video], interest)
            count = insert_ranked(out.ranked, out.ranked_score, count, column, score)
    return count


@inlined
def _shuffle(out: SlateBuffer, size: int, seed: int) -> None:
    for last in range(size - 1, 0, -1):
        other = below(draw(seed, last), last + 1)
        out.video[last], out.video[other] = out.video[other], out.video[last]
        out.nudged[last], out.nudged[other] = out.nudged[other], out.nudged[last]
        out.relevance[last], out.relevance[other] = out.relevance[other], out.relevance[last]
