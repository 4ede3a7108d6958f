import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from recommender import (
    RecommenderError,
    generate_catalog,
    graph_from_edges,
    graph_from_lists,
    related_by_text,
)


def test_graph_drops_loops_and_repeats_and_scores_by_rank():
    graph = graph_from_lists([[0, 2, 2, 1], [], [0]])
    assert graph.related.tolist() == [2, 1, 0]
    assert graph.relevance == pytest.approx([1, 1 / np.log2(3), 1])


def test_a_score_out_of_range_is_refused():
    with pytest.raises(RecommenderError, match="between 0 and 1"):
        graph_from_edges(2, [0], [1], [7])


def test_text_similarity_is_the_cosine_of_tf_idf():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.zipf(1.5, 6)) for _ in range(200)]
    vectors = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    cosine = (vectors @ vectors.T).toarray()
    np.fill_diagonal(cosine, 0)
    graph = related_by_text(texts, 10)
    for video in range(200):
        best = np.sort(cosine[video][cosine[video] > 0])[::-1][:10]
        assert graph.relevance[graph.list_of(video)] == pytest.approx(best, abs=1e-5)


def test_text_similarity_reads_any_script_and_survives_having_no_words():
    graph = related_by_text(["Θάλασσα ήλιος", "東京の夜", "θάλασσα", "東京駅", "हिंदी गाना", "गाना"])
    assert graph.related.tolist() == [2, 3, 0, 1, 5, 4]
    assert related_by_text(["Caf\u00e9", "cafe\u0301"]).related.tolist() == [1, 0]
    assert related_by_text(["", "!!"]).related.size == 0


def test_generated_catalogs_are_clustered_and_zipf_popular():
    catalog = generate_catalog(5000, seed=1)
    graph = catalog.graph
    assert np.diff(graph.start).min() == 50
    source = np.repeat(np.arange(5000), 50)
    assert np.mean(source // 500 == graph.related // 500) == pytest.approx(0.8, abs=0.03)
    views = np.sort(catalog.views)[::-1]
    assert views[0] / views[99] == pytest.approx(100**0.8, rel=0.01)
    assert np.array_equal(graph.related, generate_catalog(5000, seed=1).graph.related)
