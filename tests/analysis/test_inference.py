import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import ndtr
from statsmodels.stats.multitest import multipletests

from analysis import arm_test
from analysis.inference.clustered import Totals, holm
from tests.analysis.generated import stars

TRIALS = 4000
USUAL, SHIFTED = 3.6, 2.8


def true_mean(centre):
    return 1 + ndtr((centre - np.arange(1.5, 5)) / np.sqrt(2)).sum()


def arm(random, sessions, centre=USUAL):
    """One to five ratings a person, which correlate at about 0.45 as in the paper's logs."""
    counts = random.choice([1, 2, 3, 4, 5], sessions, p=[0.29, 0.09, 0.11, 0.08, 0.43])
    owner = np.repeat(np.arange(sessions), counts)
    values = stars(centre + random.normal(0, 1, sessions)[owner] + random.normal(0, 1, len(owner)))
    return values, np.bincount(owner, values), counts


@pytest.mark.parametrize("sizes", [(8, 8), (30, 30), (15, 60), (200, 200)])
def test_the_arm_test_rejects_no_effect_5_percent_and_covers_a_real_one_95(sizes):
    random = np.random.default_rng(1)
    rejected = covered = unclustered = 0
    for _ in range(TRIALS):
        (first, *a), (second, *b) = (arm(random, size) for size in sizes)
        rejected += arm_test(*a, *b).p < 0.05
        # Covering zero is only the same as not rejecting, so coverage is of a real difference.
        shifted = arm_test(*arm(random, sizes[0], SHIFTED)[1:], *b)
        covered += shifted.low <= true_mean(SHIFTED) - true_mean(USUAL) <= shifted.high
        error = np.sqrt(first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second))
        unclustered += abs(first.mean() - second.mean()) > 1.96 * error
    print(*(f"{count / TRIALS:.1%}" for count in (rejected, covered, unclustered)))
    assert rejected / TRIALS == pytest.approx(0.05, abs=0.012)
    assert covered / TRIALS == pytest.approx(0.95, abs=0.012)
    assert unclustered / TRIALS > 0.15


def test_with_equal_counts_it_is_welchs_test_on_participants():
    random = np.random.default_rng(0)
    first, second = random.normal(15, 3, 7), random.normal(17, 5, 12)
    ours = arm_test(first, np.full(7, 5), second, np.full(12, 5))
    welch = stats.ttest_ind(first / 5, second / 5, equal_var=False)
    assert (ours.p, ours.df) == pytest.approx((welch.pvalue, welch.df))
    assert (ours.low, ours.high) == pytest.approx(tuple(welch.confidence_interval()))


def test_with_everyone_in_both_groups_it_is_the_paired_test():
    first, second = np.random.default_rng(0).normal(3, 1, (2, 9))
    ours = Totals(first, np.ones(9)).minus(Totals(second, np.ones(9)))
    assert ours.p == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_a_large_sample_agrees_with_statsmodels():
    values, sums, counts = arm(np.random.default_rng(0), 2000)
    groups = np.repeat(np.arange(2000), counts)
    fit = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert Totals(sums, counts).estimate().se == pytest.approx(fit.bse[0], rel=1e-3)


def test_one_participant_or_no_variation_gives_no_interval():
    assert arm_test([9], [3], [4, 8], [2, 2]).p is None
    assert arm_test([9, 6], [3, 2], [4, 4], [2, 2]).low is None
    assert arm_test([], [], [4, 8], [2, 2]).value is None


def test_a_share_of_zero_still_has_an_interval():
    share = Totals.of(np.zeros(40), np.arange(40) // 2).share()
    assert share.low == 0
    assert 0.1 < share.high < 0.25


@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p_values):
    assert holm([None, *p_values])[1:] == pytest.approx(multipletests(p_values, method="holm")[1])
