import numpy as np
import pytest
from scipy.special import softmax

import gapfit as gf
from gapfit.data.schema import Column
from gapfit.imputation.methods import choose_method
from gapfit.imputation.sampler import Sampler
from gapfit.notices import Log
from tests.support import reference

NUMBER = Column("number", "continuous")
BINARY = Column("binary", "binary", (0, 1))


def impute(columns, values, m=20, method=None):
    """Shaped (columns, m, rows). The method is for the first column."""
    names = [method] + [None] * (len(columns) - 1)
    methods = [choose_method(*pair, 5, False) for pair in zip(columns, names, strict=True)]
    sampler = Sampler(columns, methods, np.array(values, float), Log())
    return np.concatenate(list(sampler.complete(m, 5, np.random.default_rng(0))), axis=1)


@pytest.mark.parametrize("name", ["five_missing", "pbc"])
def test_pooled_coefficients_are_within_a_fifth_of_a_standard_error_of_mice(name, five, pbc):
    data, formula = five, "y ~ ."
    if name == "pbc":
        data, formula = (
            pbc,
            "dead_4y ~ age + sex + ascites + hepato + edema + bili + chol + albumin + copper"
            " + platelet + protime",
        )
    fitted = gf.Model(formula, missing=gf.MultipleImputation(m=200, iterations=10)).fit(data)
    pooled = fitted.coefficients.rename(lambda term: term.replace("=", ""))
    for term in reference("mice_long_run")[name]:
        assert pooled[term["term"]] == pytest.approx(term["estimate"], abs=term["se"] / 5)


@pytest.mark.parametrize("method", ["pmm", "linear"])
def test_a_continuous_column_missing_at_random_gets_its_true_regression(method):
    rng = np.random.default_rng(1)
    x = rng.standard_normal(4000)
    target = 10 + 2 * x + 3 * rng.standard_normal(4000)
    gaps = rng.random(4000) < 0.3 + 0.3 * (x > 0)
    tables = impute([NUMBER, NUMBER], [np.where(gaps, np.nan, target), x], method=method)
    residuals = tables[0][:, gaps] - 10 - 2 * x[gaps]
    assert (tables[0][:, ~gaps] == target[~gaps]).all()
    assert [residuals.mean(), residuals.std()] == pytest.approx([0, 3], abs=0.15)
    assert np.mean(residuals * x[gaps]) == pytest.approx(0, abs=0.15)
    assert np.isin(tables[0], target[~gaps]).all() == (method == "pmm")


def test_linear_draws_have_the_variance_of_the_posterior_predictive():
    known = np.random.default_rng(2).standard_normal(12)
    draws = impute([NUMBER], [[*known, np.nan]], m=20_000, method="linear")[0, :, -1]
    assert draws.var() == pytest.approx(known.var(ddof=1) * (1 + 1 / 12) * 11 / 9, rel=0.04)


@pytest.mark.parametrize(("kind", "levels"), [("binary", 2), ("unordered", 3), ("ordered", 4)])
def test_levels_are_drawn_with_their_observed_chances_and_parameter_uncertainty(kind, levels):
    rng = np.random.default_rng(3)
    x = rng.standard_normal(6000)
    if kind == "ordered":
        codes = np.digitize(1.5 * x + rng.logistic(size=x.size), [-1, 0, 2])
    else:
        codes = rng.multinomial(1, softmax(np.outer(x, [0, 1.5, -1][:levels]), axis=1)).argmax(1)
    gaps = np.arange(x.size) >= 1000
    column = Column("c", kind, tuple(range(levels)))
    drawn = impute([column, NUMBER], [np.where(gaps, np.nan, codes), x], m=60)[0]
    for side in (x > 0, x < 0):
        for level in range(levels):
            expected = np.mean(codes[side & ~gaps] == level)
            assert np.mean(drawn[:, side & gaps] == level) == pytest.approx(expected, abs=0.04)
    # Between imputations a share varies as it would from 1,000 rows, not from 5,000 draws alone.
    assert 0.010 < (drawn[:, gaps] == 0).mean(axis=1).std() < 0.020


@pytest.mark.parametrize("size", [15, 300])
def test_perfect_prediction_keeps_imputations_near_the_observed_rates(size):
    rng = np.random.default_rng(4)
    part = np.repeat([0, 1], [600, 2 * size])
    target = np.where(part, 0.0, rng.random(part.size) < 0.4)
    target[::2] = np.nan
    drawn = impute([BINARY, BINARY], [target, part], m=100)[0][:, ::2]
    assert drawn[:, part[::2] == 1].mean() < 1.5 / size
    assert drawn[:, part[::2] == 0].mean() == pytest.approx(np.nanmean(target[:600]), abs=0.02)


def test_near_copies_missing_together_keep_their_tie_to_the_rest():
    rng = np.random.default_rng(5)
    other = rng.standard_normal(2000)
    first = other + 0.5 * rng.standard_normal(2000)
    values = np.array([first, 3 * first + 1e-6 * rng.standard_normal(2000), other])
    values[0, :800] = values[1, 200:1000] = np.nan
    tables = impute([NUMBER] * 3, values)
    both = tables[:, :, 200:800].reshape(3, -1)
    assert np.corrcoef(both)[0, 1:] == pytest.approx([1, 1 / np.sqrt(1.25)], abs=0.03)


def test_a_level_that_was_not_observed_is_never_imputed():
    values = [[1, 3, np.nan] * 30, np.random.default_rng(6).random(90)]
    for kind in ("unordered", "ordered"):
        assert set(impute([Column("c", kind, (0, 1, 2, 3)), NUMBER], values)[0].flat) == {1, 3}


def test_more_predictors_than_rows_leave_no_gap():
    rng = np.random.default_rng(7)
    values = np.vstack([rng.integers(0, 2, (5, 20)), rng.standard_normal((35, 20))])
    values[rng.random(values.shape) < 0.2] = np.nan
    assert np.isfinite(impute([BINARY] * 5 + [NUMBER] * 35, values)).all()


def test_a_column_with_few_gaps_is_still_drawn_given_all_the_others():
    rng = np.random.default_rng(0)
    later, other = rng.normal(size=(2, 5000))
    values = np.array([later + 0.1 * rng.normal(size=5000), later, other])
    values[0, :100] = values[1, 100:2000] = np.nan
    columns = [Column(name, "continuous") for name in "abc"]
    sampler = Sampler(columns, [choose_method(each, None, 5) for each in columns], values, Log())
    completed = next(sampler.complete(1, 5, rng))[:, 0]
    assert (completed[0, :100] - later[:100]).std() == pytest.approx(0.1, rel=0.25)
