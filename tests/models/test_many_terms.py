"""Work that is done for many terms, or many penalties, at once."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

from gapfit.imputation.pooling import Pooled
from gapfit.models.families.continuous.regression import NormalLikelihood
from gapfit.models.families.likelihood import Tables
from gapfit.models.families.outcome import Cases
from gapfit.numerics.cells import number_cells


def test_held_out_losses_of_every_ridge_match_scikit_learn():
    rng = np.random.default_rng(0)
    x, offsets = rng.lognormal(size=(2, 6, 60)), rng.normal(size=(2, 60))
    x[:, 0], x[:, 4], x[:, 5] = 1.0, x[:, 3], 0.0  # the intercept, a copy and a constant
    y, held_out = 1e4 + x[0, 1] + rng.normal(size=60), np.arange(60) < 12
    strengths = np.array([600, 5, 1e-3])
    expected = np.zeros(3)
    for index, strength in enumerate(strengths):
        for terms, response in zip(x[:, 1:], y - offsets, strict=True):
            ridge = Ridge(strength).fit(terms.T[~held_out], response[~held_out])
            expected[index] += np.square(ridge.predict(terms.T) - response)[held_out].sum() / 2
    likelihood = NormalLikelihood(Cases(y, *[None] * (len(Cases._fields) - 1)))
    found = likelihood.held_out_losses(Tables(x, offsets), "ridge", strengths, [held_out])
    assert list(found) == pytest.approx(expected, rel=1e-8)


def test_p_values_of_mixed_groups_keep_their_order():
    covariance = np.diag([1.0, 4.0, 0.0, 1.0, 1.0])
    covariance[3, 4] = covariance[4, 3] = 1.0
    pooled = Pooled(tuple("abcde"), np.array([[1.0, 3.0, 0.0, 2.0, 2.0]]), covariance[None], np.inf)
    found = pooled.p_values([[3, 4], [1], [0, 1], [2], [0, 2], []])
    expected = [1, stats.chi2.sf(2.25, 1), stats.chi2.sf(3.25, 2), 1, stats.chi2.sf(1, 1), 1]
    assert found == pytest.approx(expected)


def test_cells_are_numbered_as_numpy_sorts_them():
    codes = np.random.default_rng(0).choice([0.0, 2.0, 99.0], size=(40, 30)).repeat(2, axis=1)
    expected = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
    assert number_cells(codes).tolist() == expected.tolist()
