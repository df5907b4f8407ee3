import numpy as np
import pytest
from scipy import stats

from gapfit.data.schema import Column
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.sampler import Sampler
from gapfit.notices import Log
from gapfit.numerics.matching import match_by_rank


def shares(means, wanted, donors=5):
    """How often each donor serves, over an even spread of uniforms."""
    means, uniforms = np.array(means, float), (np.arange(1200) + 0.5) / 1200
    x = np.repeat(np.array(wanted, float), uniforms.size)[None, None]
    picks = match_by_rank(
        x,
        np.zeros(1, np.int64),
        np.ones((1, 1)),
        np.arange(x.size),
        np.tile(uniforms, (1, len(wanted))),
        means[None],
        np.arange(means.size, dtype=float)[None],
        donors,
    )
    return np.bincount(picks[0].astype(int), minlength=means.size) / x.size


def test_half_of_the_donors_lie_on_either_side_and_the_window_folds_at_the_ends():
    assert shares(range(10), [4.9]).tolist() == [0, 0, 0.1, 0.2, 0.2, 0.2, 0.2, 0.1, 0, 0]
    assert shares(range(6), [99]).tolist() == [0, 0, 0, 0.2, 0.4, 0.4]
    assert shares(range(6), [-99]).tolist() == [0.4, 0.4, 0.2, 0, 0, 0]
    assert shares([3], [-1, 7]).tolist() == [1]


def test_one_donor_is_the_nearest():
    assert shares([0, 1, 2], [1.4], donors=1).tolist() == [0, 1, 0]


def test_no_donor_comes_from_across_a_void_and_ties_share_alike():
    assert np.allclose(shares([0] * 6 + [1] * 6, [0.4]), [1 / 6] * 6 + [0] * 6)
    assert np.allclose(shares([0] * 6 + [1] * 6, [0.6]), [0] * 6 + [1 / 6] * 6)
    two_groups = np.r_[np.linspace(0, 0.1, 6), np.linspace(1, 1.1, 6)]
    assert not shares(two_groups, [0.11])[6:].any()


@pytest.mark.parametrize(("nearest", "low", "high"), [(False, -0.01, 0.01), (True, -1, -0.015)])
def test_skewed_items_that_are_missing_together_keep_their_mean(nearest, low, high):
    columns, shifts = [Column(name, "continuous") for name in "abcd"], []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        scores = 0.85 * rng.standard_normal(200) + 0.527 * rng.standard_normal((4, 200))
        items = -np.log(stats.norm.cdf(scores))
        items[:, :80] = np.nan
        sampler = Sampler(columns, [PredictiveMeanMatching(nearest=nearest)] * 4, items, Log())
        shifts.append(next(sampler.complete(4, 10, rng)).mean() - np.nanmean(items))
    assert low < np.mean(shifts) < high
