"""Related lists from the text of titles and tags."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from recommender.catalog.graph import RelatedGraph, empty_graph, graph_from_edges
from recommender.catalog.search import insert_ranked
from recommender.compiled import draw, inlined, kernel, uniform

# Words of any script, with their combining marks; Chinese and Japanese characters one by one.
WORD = r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0900-\u0dff])+"
# A common word links a video only to the videos in which that word weighs most. This keeps the
# work linear in the catalog's size; on catalogs up to this size the lists are exact.
VIDEOS_PER_WORD = 2000
# Cosines that differ by less than this share of their value count as tied.
TIE = 1e-6


def related_by_text(texts: Sequence[str], length: int = 50) -> RelatedGraph:
    """For each text, the `length` most similar others by the cosine of their TF-IDF vectors."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        preprocessor=_folded, token_pattern=WORD, sublinear_tf=True, dtype=np.float32
    )
    if not any(map(vectorizer.build_analyzer(), texts)):
        return empty_graph(len(texts))
    by_video = vectorizer.fit_transform(texts)
    by_word = by_video.tocsc()
    word = np.repeat(np.arange(by_word.shape[1]), np.diff(by_word.indptr))
    shuffled = np.random.default_rng(0).permutation(len(word))
    heaviest = np.lexsort((shuffled, -by_word.data, word))
    related, cosine = _nearest(
        (by_video.indptr, by_video.indices, by_video.data),
        (by_word.indptr, by_word.indices[heaviest], by_word.data[heaviest]),
        by_word.shape[1],
        length,
    )
    video, place = np.nonzero(related >= 0)
    score = np.minimum(cosine[video, place], 1)
    return graph_from_edges(len(texts), video, related[video, place], score)


def split_weak(
    graph: RelatedGraph, least: float, category: np.ndarray
) -> tuple[RelatedGraph, RelatedGraph]:
    """The matches of at least `least`, and the weaker ones that `category` does not speak against.

    A weak match is often one chance word. A category below 0 is unknown.
    """
    is_strong = graph.relevance >= np.float32(least)
    one, other = category[graph.sources()], category[graph.related]
    may_be_alike = (one == other) | (one < 0) | (other < 0)
    return graph.keeping(is_strong), graph.keeping(~is_strong & may_be_alike)


def _folded(text: str) -> str:
    """A Mac's file names spell accents differently from a typed title."""
    return unicodedata.normalize("NFKC", text).casefold()


@inlined
def _untied(cosine: float, video: int, other: int, size: int) -> float:
    """Each video breaks ties its own way, or "Cat 1" to "Cat 5" would head every cat's list. The
    next video wins its tie, which chains them all together."""
    ahead = (other - video) % size
    return cosine * (1 + TIE * (1.0 if ahead == 1 else uniform(draw(0, ahead))))


@kernel
def _nearest(
    by_video: tuple[np.ndarray, ...], by_word: tuple[np.ndarray, ...], words: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    video_start, word_of, weight = by_video
    word_start, video_of, word_weight = by_word
    size = len(video_start) - 1
    related = np.full((size, length), -1, np.int32)
    cosine = np.zeros((size, length), np.float32)
    kept_score = np.empty(length)
    partial = np.zeros(size, np.float32)
    met = np.empty(size + 1, np.int32)
    own = np.zeros(words, np.float32)
    shortlist = np.empty(3 * length, np.int32)
    shortlist_score = np.empty(3 * length)
    for video in range(size):
        count = 0
        for entry in range(video_start[video], video_start[video + 1]):
            word = word_of[entry]
            own[word] = weight[entry]
            end = min(word_start[word + 1], word_start[word] + VIDEOS_PER_WORD)
            for posting in range(word_start[word], end):
                other = video_of[posting]
                met[count] = other
                count += partial[other] == 0
                partial[other] += weight[entry] * word_weight[posting]
        listed = 0
        for other in met[:count]:
            is_behind = listed == 3 * length and partial[other] * (1 + TIE) < shortlist_score[-1]
            if other != video and not is_behind:
                score = _untied(partial[other], video, other, size)
                listed = insert_ranked(shortlist, shortlist_score, listed, other, score)
            partial[other] = 0
        kept = 0
        for other in shortlist[:listed]:
            exact = np.float32(0)
            for entry in range(video_start[other], video_start[other + 1]):
                exact += own[word_of[entry]] * weight[entry]
            score = _untied(exact, video, other, size)
            kept = insert_ranked(related[video], kept_score, kept, other, score)
        cosine[video, :kept] = kept_score[:kept]
        own[word_of[video_start[video] : video_start[video + 1]]] = 0
    return related, cosine
