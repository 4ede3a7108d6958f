"""The paper's public data gives the values that were computed from it independently."""

import re
from pathlib import Path

import pytest

from analysis.reproduction import page


@pytest.fixture(scope="module")
def found(shared_data):
    return page.reproduce(shared_data / "cabaret")


def test_sessions_and_views(found):
    assert (found.logs.flow.total.sessions, found.logs.flow.total.views) == (225, 739)
    assert [step.left for step in found.logs.retention["CABaRet"]] == [65, 20, 24, 18, 0]
    assert found.logs.flow.total.completed == 98


@pytest.mark.parametrize(
    ("rating", "low", "high"),
    [
        ("qos", (1.869, 237), (4.309, 343)),
        ("interest", (3.544, 239), (3.604, 351)),
        ("qor", (3.597, 238), (3.396, 341)),
        ("qoe", (2.404, 171), (3.667, 264)),
    ],
)
def test_table_1(found, rating, low, high):
    means = (found.logs.ratings.low[rating], found.logs.ratings.high[rating])
    assert [(round(mean.mean, 3), mean.n) for mean in means] == [low, high]


def test_chi_squared(found):
    tests = (found.logs.chi_squared, found.fifth_question)
    assert [(round(t.statistic, 1), t.df, f"{t.p:.1e}") for t in tests] == [
        (330.9, 16, "9.8e-61"),
        (301.3, 16, "1.4e-54"),
    ]


def test_clicks(found):
    rows = found.logs.hit_ratio.by_cached_in_slate
    assert {cached: (row.hits, row.clicks) for cached, row in rows.items()} == dict(
        enumerate([(0, 151), (23, 100), (21, 52), (20, 31), (23, 25), (155, 155)])
    )
    assert [round(found.cached_while_playing[cached], 2) for cached in (0, 2)] == [0.24, 0.70]
    bias, odds = found.logs.position_bias, found.logs.nudge_odds.odds_ratio
    assert [bias.clicks[position] for position in range(1, 6)] == [133, 102, 86, 88, 103]
    assert bias.exponent.value == pytest.approx(0.2, abs=0.02)
    assert (odds.value, odds.low, odds.high) == pytest.approx((0.92, 0.71, 1.20), abs=0.01)


@pytest.mark.parametrize(
    ("rating", "means"), [("interest", [3.58, 3.46, 3.24]), ("qos", [3.31, 3.54, 2.80])]
)
def test_abandonment(found, rating, means):
    left = found.logs.abandonment
    every, later = left.every_step[rating], left.after_first[rating]
    assert left.abandoned_views == 127
    assert [round(m.mean, 2) for m in (every.all, every.abandoned, later.abandoned)] == means
    assert min(every.paper_p, later.paper_p) > 0.05


@pytest.mark.parametrize(
    ("model", "with_rule", "all_rows"),
    [
        ("linear", 0.56, 0.69),
        ("logistic", 0.54, 0.68),
        ("ordinal", 0.50, 0.60),
        ("tree", 0.44, 0.64),
        ("svr", 0.46, 0.59),
        ("linear_min", 0.47, 0.62),
        ("logistic_min", 0.44, 0.58),
        ("ordinal_min", 0.42, 0.56),
        ("dummy", 1.30, 1.26),
        ("vanilla", 0.71, 0.80),
        ("min_rule", 0.40, 0.55),
    ],
)
def test_cross_validated_errors(found, model, with_rule, all_rows):
    ours = [
        found.table.models[rows].by_view[model].mae.value for rows in ("outlier_rule", "all_rows")
    ]
    assert ours == pytest.approx([with_rule, all_rows], abs=0.03)


def test_the_proposed_model(found):
    models, fit = found.table.models, found.table.ordinal["outlier_rule"]
    score = models["outlier_rule"].by_view["ordinal_min"]
    assert (models["outlier_rule"].n, models["all_rows"].n) == (364, 431)
    assert [round(share.value, 2) for share in fit.shares.values()] == [0.17, 0.28, 0.55]
    assert (score.exact, score.one_star, score.more) == pytest.approx((0.62, 0.34, 0.04), abs=0.02)
    assert models["outlier_rule"].by_view["mlp"].mae.value == pytest.approx(0.44, abs=0.03)


def test_the_docs_page_is_what_the_command_writes(
    found, shared_data, qosrec, tmp_path, monkeypatch
):
    monkeypatch.setattr(page, "reproduce", lambda data: found)
    qosrec("reproduce", shared_data / "cabaret", "--out", tmp_path)
    made, kept = (
        (folder / "reproduction.md").read_text("utf-8")
        for folder in (tmp_path, Path(__file__).parents[2] / "docs")
    )
    # A fit's last digit may move with a library's version.
    assert re.sub(r"\d+|yes|no", "", made) == re.sub(r"\d+|yes|no", "", kept)
    decimals = [[float(x) for x in re.findall(r"\d+\.\d+", text)] for text in (made, kept)]
    assert decimals[0] == pytest.approx(decimals[1], abs=0.025)
    assert all((tmp_path / image).is_file() for image in re.findall(r'src="(.+?)"', made))


def test_reproduce_says_where_to_get_the_data(qosrec, tmp_path):
    assert "fetch-logs" in qosrec("reproduce", tmp_path, "--out", tmp_path / "o", fails=True)
