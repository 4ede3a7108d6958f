import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

from analysis import NotEstimable, Options
from analysis.models.comparison import compare_models
from analysis.models.learners import LEARNERS, fit_quietly, ordinal, with_min
from analysis.models.ordinal import fit_ordinal
from analysis.models.rated import INTEREST, QOE, QOS, Rated, rated_views
from analysis.models.validation import Folds
from analysis.sample.selection import select_sample
from tests.analysis.generated import changed, generate


def sample_with(**columns):
    dataset = changed(generate(150), views=lambda rows: rows.with_columns(**columns))
    return select_sample(dataset, Options())


def test_fitting_on_counts_is_fitting_on_rows():
    rated = rated_views(sample_with(), "all_rows")
    inputs, targets = with_min(QOS, INTEREST), QOE[rated.cells]
    line = LinearRegression().fit(inputs[rated.cells], targets)
    assert LEARNERS["linear_min"](rated.counts)(QOS, INTEREST) == pytest.approx(
        line.predict(inputs)
    )
    on_rows = fit_quietly(ordinal(), inputs[rated.cells], targets, np.ones(len(targets)))
    model = fit_ordinal(sample_with(), "all_rows").model
    assert model.predict(QOS, INTEREST).tolist() == on_rows.predict(inputs).tolist()
    mean = on_rows.predict_proba(inputs) @ np.arange(1, 6)
    assert model.expected_qoe(QOS, INTEREST) == pytest.approx(mean, abs=1e-3)


def test_intervals_on_the_weights_agree_with_statsmodels():
    sample = sample_with()
    rated, fit = rated_views(sample, "all_rows"), fit_ordinal(sample, "all_rows")
    cells, cuts = np.repeat(rated.cells, 4), np.tile(np.arange(4), len(rated.cells))
    design = np.column_stack([with_min(QOS, INTEREST)[cells], np.eye(4)[cuts]])
    stacked = sm.Logit(QOE[cells] > cuts + 1, design).fit(
        disp=False, cov_type="cluster", cov_kwds={"groups": np.repeat(rated.participants, 4)}
    )
    assert [w.value for w in fit.weights.values()] == pytest.approx(stacked.params[:3], abs=1e-3)
    assert [w.se for w in fit.weights.values()] == pytest.approx(stacked.bse[:3], rel=0.01)
    assert sum(share.value for share in fit.shares.values()) == pytest.approx(1)


def test_grouped_folds_never_train_on_the_participant_tested():
    people = np.repeat(np.arange(25), 8)
    rated = Rated(people * 5 + people % 5, people)  # everyone has a qos and interest of their own

    def remember(counts):
        seen = (counts > 0).reshape(25, 5) @ np.arange(1, 6)
        return lambda qos, interest: seen[(qos - 1) * 5 + interest - 1]

    leaky, grouped = (
        Folds(rated, grouped=g, repeats=2, seed=0).test(remember) for g in (False, True)
    )
    assert (leaky.mae.value, grouped.mae.value) == (0, 3)


def test_a_star_that_nobody_gave_is_never_predicted():
    sample = sample_with(qoe=pl.col("qoe").replace(3, 4))
    assert fit_ordinal(sample, "all_rows").model.stars == (1, 2, 4, 5)
    found = compare_models(sample, "all_rows", Options(repeats=1))
    assert found.scores["ordinal_min"].mae.value < found.scores["dummy"].mae.value
    features = found.meta_features
    assert features["max(qos, interest)"].added == pytest.approx(
        features["min(qos, interest)"].added
    )


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"qoe": 4}, "every qoe rating is the same"),
        ({"qos": 5}, "do not vary apart"),
        ({"qoe": pl.min_horizontal("qos", "interest")}, "separate the qoe ratings perfectly"),
    ],
)
def test_weights_that_do_not_exist_are_not_reported(columns, reason):
    with pytest.raises(NotEstimable, match=reason):
        fit_ordinal(sample_with(**columns), "all_rows")
