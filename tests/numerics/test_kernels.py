import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import njit
from scipy.special import expit, softmax
from statsmodels.miscmodels.ordinal_model import OrderedModel

from gapfit.numerics import elementary
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.matching import match_donors
from gapfit.numerics.ordinal import fit_ordinal
from gapfit.numerics.ranks import summarise_gaps
from gapfit.numerics.sorting import sort_with_order
from gapfit.numerics.thin_plate import leading_eigenvectors


@njit
def sort(keys, order):
    sort_with_order(keys, order)


@given(
    arrays(float, st.integers(0, 300), elements=st.floats(-1e150, 1e150) | st.sampled_from([0, 1]))
)
def test_the_sort_is_stable_and_right(keys):
    sorted_keys, order = keys.copy(), np.empty(keys.size, np.int64)
    sort(sorted_keys, order)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert sorted_keys.tolist() == keys[order].tolist()


def test_exp_and_log_match_the_c_library():
    @njit
    def both(x, powers):
        return [(elementary.exp(x[i]), elementary.log(powers[i])) for i in range(x.size)]

    x = np.concatenate([np.linspace(-599, 599, 20_001), np.linspace(-1, 1, 20_001)])
    exps, logs = np.transpose(both(x, np.exp(x)))
    np.testing.assert_array_max_ulp(exps, np.exp(x), 2)
    np.testing.assert_array_max_ulp(logs, np.log(np.exp(x)), 2)


def test_the_thin_plate_eigenvectors_are_those_of_the_dense_kernel():
    x = np.sort(np.random.default_rng(0).standard_normal(300))
    values, vectors = njit(lambda points: leading_eigenvectors(points, 10))(x)
    dense_values, dense_vectors = np.linalg.eigh(np.abs(x[:, None] - x) ** 3)
    largest = np.argsort(-np.abs(dense_values))[:10]
    assert values == pytest.approx(dense_values[largest], rel=1e-6)
    assert np.abs(vectors @ dense_vectors[:, largest]) == pytest.approx(np.eye(10), abs=1e-3)


def test_multinomial_estimates_and_information_match_statsmodels():
    rng = np.random.default_rng(1)
    x = np.vstack([np.ones(500), rng.standard_normal((2, 500))])
    y = rng.multinomial(1, softmax(x.T @ rng.standard_normal((3, 4)), axis=1))
    beta, events = np.zeros((1, 9)), np.ascontiguousarray(y.T[1:], float)
    factor = np.tril(
        fit_logistic(x[None], np.zeros((1, 500)), events, np.ones(500), 0.0, 1e-14, beta)[0][0]
    )
    expected = sm.MNLogit(y.argmax(axis=1), x.T).fit(disp=False)
    assert beta[0] == pytest.approx(expected.params.T.ravel(), abs=1e-7)
    assert np.linalg.inv(factor @ factor.T) == pytest.approx(expected.cov_params(), abs=1e-6)


def test_proportional_odds_estimates_and_errors_match_statsmodels():
    rng = np.random.default_rng(2)
    x = rng.standard_normal((2, 600))
    level = np.digitize([1, -0.5] @ x + rng.logistic(size=600), [-1, 0.3, 1.5])
    beta = np.array([[0, 0, -1.0, 0, 1]])
    factor = np.tril(fit_ordinal(x[None], level, np.zeros((5, 5)), 1e-14, beta)[0])
    model = OrderedModel(level, x.T, distr="logit")
    expected = model.fit(method="newton", disp=False)
    thresholds = model.transform_threshold_params(expected.params)[1:-1]
    assert beta[0] == pytest.approx([*expected.params[:2], *thresholds], abs=1e-5)
    errors = np.sqrt(np.diag(np.linalg.inv(factor @ factor.T)))
    assert errors[:3] == pytest.approx(expected.bse[:3], rel=1e-3)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    beta = fit_firth(
        np.array([[1.0, 1], [0, 1]]), np.zeros(2), np.array([[0.0, 7]]), np.array([12.0, 7])
    )
    assert expit([beta[0], beta.sum()]) == pytest.approx([0.5 / 13, 7.5 / 8], abs=1e-7)


@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(1, 5)), min_size=1, max_size=60))
def test_weighted_distances_equal_those_of_the_repeated_rows(pairs):
    gaps, counts = np.array(pairs).T.copy()
    each = np.abs(gaps).repeat(counts.astype(int))
    expected = [each.mean(), *np.quantile(each, [0.5, 0.9, 1]), 100 * np.mean(each**2)]
    assert summarise_gaps(gaps[None], counts)[0] == pytest.approx(expected, abs=1e-9)


def donors_of(wanted, means, uniforms):
    x, rows = np.full((1, 1, uniforms.size), wanted), np.arange(uniforms.size)
    donated, only = np.arange(means.size, dtype=float)[None], np.zeros(1, np.int64)
    picks = match_donors(x, only, np.ones((1, 1)), rows, uniforms[None], means[None], donated, 5)
    return np.bincount(picks[0].astype(int), minlength=means.size) / uniforms.size


@pytest.mark.parametrize("pool", [1, 3, 5, 6, 40])
def test_each_of_the_five_nearest_donors_is_equally_likely(pool):
    rng = np.random.default_rng(pool)
    means = np.sort(rng.standard_normal(pool))
    for wanted in 2 * rng.standard_normal(30):
        nearest = np.isin(np.arange(pool), np.argsort(np.abs(means - wanted))[:5])
        shares = donors_of(wanted, means, (np.arange(300) + 0.5) / 300)
        assert shares == pytest.approx(nearest / nearest.sum())


def test_all_tied_donors_share_the_places_that_are_left():
    means = np.array([-9.0, 0.1, 0.2, *[1.0] * 20, 9.0])
    shares = donors_of(0.0, means, (np.arange(1000) + 0.5) / 1000)
    assert shares == pytest.approx([0, 0.2, 0.2, *[0.6 / 20] * 20, 0])
