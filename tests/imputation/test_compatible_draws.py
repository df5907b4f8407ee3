"""The parts of a compatible draw, against closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtri

from gapfit.imputation.compatible.scale import REACH, NormalScale
from gapfit.imputation.compatible.weighing import draw_weighted
from gapfit.numerics.forward_selection import select_forward
from gapfit.numerics.residual_tables import interpolate


@pytest.mark.parametrize(
    ("centre", "spread"),
    [(1.0, 1.0), (0.5, 0.05), (0.5, 0.09), (1.0, 0.35), (5.0, 0.3), (-4.0, 1e-3), (0.0, 100.0)],
)
@pytest.mark.parametrize("at_once", [40, 4000])
def test_a_normal_times_a_normal_is_drawn_exactly(centre, spread, at_once):
    """Whether the likelihood is broad, sharp or far out, and by rejection or by grid."""
    rng = np.random.default_rng(0)

    def log_chance(cells, tried):
        return -0.5 * ((tried - centre) / spread) ** 2

    draws = [
        draw_weighted(lambda _, uniforms: ndtri(uniforms), log_chance, at_once, rng)
        for _ in range(4000 // at_once)
    ]
    posterior = stats.norm(centre / (1 + spread**2), spread / np.hypot(1, spread))
    assert stats.kstest(np.concatenate(draws), posterior.cdf).pvalue > 0.001


@pytest.mark.parametrize("count", [10, 1000])
def test_a_value_whose_terms_are_undefined_is_never_drawn(count):
    def log_chance(cells, tried):
        return np.where(tried > 0.5, 0.0, np.nan)

    rng = np.random.default_rng(0)
    assert draw_weighted(lambda _, uniforms: uniforms, log_chance, count, rng).min() > 0.5


def every_value(known):
    starts, rises = NormalScale(known).lines.T
    return np.concatenate([starts, starts + rises / 2])


def test_a_scale_keeps_to_what_its_column_can_hold():
    rng = np.random.default_rng(0)
    positive, share = rng.lognormal(size=500), rng.random(500)
    assert 0 < every_value(positive).min() < positive.min()
    assert every_value(positive).max() > positive.max()
    assert 0 < every_value(share).min() < every_value(share).max() < 1
    ceiling = np.minimum(rng.normal(90, 9, 500), 97.5)
    assert every_value(ceiling).max() == 97.5
    assert set(every_value(rng.choice([0.0, 2.5, 10.0], 500))) == {0, 2.5, 10}
    assert np.divide(*NormalScale(positive.round(1)).resolution) == 0.1
    assert np.divide(*NormalScale(5 * np.ceil(positive)).resolution) == 5
    assert NormalScale(positive).resolution[0] == 0


def test_scores_lead_back_to_their_values():
    known = np.random.default_rng(0).lognormal(size=3000)
    scale = NormalScale(known)
    starts = scale.lines[:, 0]
    grid = np.linspace(-REACH, REACH, starts.size, endpoint=False)
    np.testing.assert_allclose(np.interp(scale.scores_of(known), grid, starts), known, rtol=0.1)


def test_interpolation_is_numpys():
    rng = np.random.default_rng(0)
    knots, heights, values = np.sort(rng.normal(size=9)), rng.random(9), 2 * rng.normal(size=99)
    np.testing.assert_allclose(
        interpolate(values, knots, heights), np.interp(values, knots, heights)
    )


def test_forward_selection_takes_what_matters_and_no_repeat():
    rng = np.random.default_rng(0)
    x, options = np.vstack([np.ones(500), rng.normal(size=500)]), rng.normal(size=(6, 500))
    options[4], options[5] = options[1], x[1]
    y = x[1] + options[1] + 0.4 * options[3] + rng.normal(size=500)
    assert select_forward(x, options, y, 11, 6)[0] == [1, 3]
