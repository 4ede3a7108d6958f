"""Related lists from the text of titles and tags."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from recommender.catalog.graph import RelatedGraph, graph_from_edges
from recommender.compiled import kernel
from recommender.policies.search import insert_ranked

# Words of any script, with their combining marks; Chinese and Japanese characters one by one.
WORD = r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W_\u3040-\u30ff\u3400-\u9fff]|[\u0900-\u0dff])+"
# A common word links a video only to the videos in which that word weighs most. This keeps the
# work linear in the catalog's size; on catalogs up to this size the lists are exact.
VIDEOS_PER_WORD = 2000


def related_by_text(texts: Sequence[str], length: int = 50) -> RelatedGraph:
    """For each text, the `length` most similar others by the cosine of their TF-IDF vectors."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        preprocessor=_folded, token_pattern=WORD, sublinear_tf=True, dtype=np.float32
    )
    if not any(map(vectorizer.build_analyzer(), texts)):
        return graph_from_edges(len(texts), [], [])
    by_video = vectorizer.fit_transform(texts)
    by_word = by_video.tocsc()
    word = np.repeat(np.arange(by_word.shape[1]), np.diff(by_word.indptr))
    heaviest = np.lexsort((-by_word.data, word))
    related, cosine = _nearest(
        (by_video.indptr, by_video.indices, by_video.data),
        (by_word.indptr, by_word.indices[heaviest], by_word.data[heaviest]),
        by_word.shape[1],
        length,
    )
    video, place = np.nonzero(related >= 0)
    score = np.minimum(cosine[video, place], 1)
    return graph_from_edges(len(texts), video, related[video, place], score)


def _folded(text: str) -> str:
    """A Mac's file names spell accents differently from a typed title."""
    return unicodedata.normalize("NFKC", text).casefold()


@kernel
def _nearest(
    by_video: tuple[np.ndarray, ...], by_word: tuple[np.ndarray, ...], words: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    video_start, word_of, weight = by_video
    word_start, video_of, word_weight = by_word
    size = len(video_start) - 1
    related = np.full((size, length), -1, np.int32)
    cosine = np.zeros((size, length), np.float32)
    partial = np.zeros(size, np.float32)
    met = np.empty(size + 1, np.int32)
    own = np.zeros(words, np.float32)
    shortlist = np.empty(3 * length, np.int32)
    shortlist_score = np.empty(3 * length, np.float32)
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
            if other != video:
                listed = insert_ranked(shortlist, shortlist_score, listed, other, partial[other])
            partial[other] = 0
        kept = 0
        for other in shortlist[:listed]:
            exact = np.float32(0)
            for entry in range(video_start[other], video_start[other + 1]):
                exact += own[word_of[entry]] * weight[entry]
            kept = insert_ranked(related[video], cosine[video], kept, other, exact)
        own[word_of[video_start[video] : video_start[video + 1]]] = 0
    return related, cosine
