"""The report says that the lower of qos and interest counts extra only where it does."""

import json

import polars as pl
import pytest

from analysis import Options, analyze
from tests.analysis.generated import changed, findings, generate
from tests.analysis.generated_ratings import SHAPES, Raters

CLAIM = "The lower of QoS and interest counted extra"
PEOPLE, RUNS = 400, 10


def times_found(raters):
    from analysis.models.min_rule import min_rule
    from analysis.sample.selection import select_sample

    samples = (select_sample(raters.dataset(PEOPLE, seed), Options()) for seed in range(RUNS))
    return sum(min_rule(sample).p < 0.05 for sample in samples)


@pytest.mark.parametrize("noise", ["normal", "logistic"])
@pytest.mark.parametrize("shape", SHAPES)
def test_additive_ratings_give_the_finding_in_at_most_one_run_in_ten(shape, noise):
    assert times_found(Raters(shape, noise)) <= 1


@pytest.mark.parametrize("noise", ["normal", "logistic"])
def test_the_min_is_found_where_qoe_follows_it(noise):
    assert times_found(Raters(noise=noise, min_share=1)) == RUNS


def test_a_curve_is_not_reported_as_the_min_though_the_papers_fit_takes_it_so():
    results = analyze(Raters("concave").dataset(PEOPLE, 0), Options(repeats=1))
    assert results.ordinal["all_rows"].weights["min"].low > 0
    assert not any(CLAIM in finding for finding in findings(results))
    assert json.loads(results.to_json())["min_rule"]["p"] > 0.05


def test_an_exact_min_is_reported_though_the_papers_fit_has_no_weights():
    results = analyze(Raters(min_share=1, noise_sd=0).dataset(40, 0), Options(repeats=1))
    assert "separate" in results.left_out["ordinal.all_rows"]
    assert any(CLAIM in finding for finding in findings(results))


def test_a_pilot_has_the_key_and_the_reason():
    results = json.loads(analyze(generate(3)).to_json())
    assert results["min_rule"]["p"] is None
    assert "needs 30 views" in results["left_out"]["min_rule"]


def test_an_offset_in_qoe_is_not_credited_to_qos():
    """Everyone rates qoe one star below their interest, and qos plays no part."""
    dataset = generate(60)
    views = dataset.views.with_columns(qoe=(pl.col("interest") - 1).clip(1))
    results = analyze(changed(dataset, views=lambda _: views), Options(repeats=1))
    assert any("Knowing QoS did not clearly improve" in finding for finding in findings(results))
