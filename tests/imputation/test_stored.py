import numpy as np
import pytest
from scipy.special import expit

from gapfit.data.schema import Column
from gapfit.imputation.stored import fit_stored

NUMBER = Column("number", "continuous")
BINARY = Column("binary", "binary", (0, 1))
GAP = np.nan


def draws_for(patient, columns, values, draws=64):
    imputer = fit_stored(columns, np.array(values, float)[:, None], draws)
    return imputer.complete(np.array(patient, float)[:, None].copy())[:, 0]


def test_normal_columns_get_their_exact_conditional_distribution():
    covariance = np.array([[1, 0.95, 0.6], [0.95, 1, 0.5], [0.6, 0.5, 1]])
    values = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 50_000).T
    drawn = draws_for([GAP, GAP, 1.0], [NUMBER] * 3, values)
    assert drawn.mean(axis=1) == pytest.approx([0.6, 0.5, 1], abs=0.02)
    expected = covariance[:2, :2] - np.outer([0.6, 0.5], [0.6, 0.5])
    assert np.cov(drawn[:2], ddof=0) == pytest.approx(expected, abs=0.03)


def test_a_missing_category_follows_bayes_rule():
    rng = np.random.default_rng(1)
    group = rng.random(50_000) < 0.3
    sign = rng.random(group.size) < np.where(group, 0.8, 0.1)
    values = [group, sign, group + rng.standard_normal(group.size)]
    for marker in (-1.0, 0.5, 1.5):
        drawn = draws_for([GAP, 1, marker], [BINARY, BINARY, NUMBER], values, draws=1000)
        expected = expit(np.log(0.3 * 0.8 / (0.7 * 0.1)) + marker - 0.5)
        assert drawn[0].mean() == pytest.approx(expected, abs=0.02)


def test_a_category_and_a_number_missing_together_keep_their_tie():
    rng = np.random.default_rng(2)
    group = rng.integers(0, 3, 30_000)
    values = [rng.standard_normal(group.size) + np.array([0, 1, -1])[group], group]
    number, level = draws_for([GAP, GAP], [NUMBER, Column("c", "unordered", (0, 1, 2))], values)
    assert [number[level == k].mean() for k in range(3)] == pytest.approx([0, 1, -1], abs=0.15)
    assert np.bincount(level.astype(int)) == pytest.approx([64 / 3] * 3, abs=1.5)


def test_too_many_combinations_to_list_are_sampled_fairly():
    rng = np.random.default_rng(3)
    chances = np.linspace(0.2, 0.8, 16)
    chances[8:12] = 0.5
    values = rng.random((16, 20_000)) < chances[:, None]
    drawn = draws_for([GAP] * 16, [BINARY] * 16, values, draws=256)
    assert drawn.mean(axis=1) == pytest.approx(chances, abs=0.08)


def test_draws_keep_a_columns_support_and_shape():
    rng = np.random.default_rng(4)
    skewed = rng.lognormal(0, 1.5, 20_000)
    mostly_zero = np.where(rng.random(20_000) < 0.7, 0, rng.gamma(4, 5, 20_000))
    drawn = draws_for([GAP, GAP], [NUMBER] * 2, [skewed, mostly_zero], draws=1000)
    assert drawn[0].min() >= skewed.min()
    assert np.log(drawn[0]).std() == pytest.approx(1.5, abs=0.05)
    assert drawn[1].min() == 0
    assert drawn[1].mean() == pytest.approx(mostly_zero.mean(), rel=0.05)
