"""Imputation where a treatment multiplies counts, or works only beyond a cut."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.trials.test_imputation_models import design_of, frame_of, last_visit


def test_counts_reach_each_arms_tail_when_all_of_it_has_left():
    rng, size = np.random.default_rng(0), 8000
    drug = np.arange(size) % 2 == 1
    rate = rng.gamma(1, 4, (size, 1)) * np.where(drug[:, None], [1, 0.8, 0.3], 1)
    y = 1.0 * rng.poisson(rate)
    left, data = y[:, 1] > 7, frame_of(y, drug)
    data.loc[left, "y_2"] = np.nan
    found = last_visit(data, design_of(2))
    for arm in (drug, ~drug):
        assert found[:, left & arm].mean() == pytest.approx(y[left & arm, 2].mean(), rel=0.07)


def test_a_line_through_noisy_high_counts_is_as_unsure_as_its_sandwich():
    rng, size = np.random.default_rng(0), 1000
    first = 1.0 * rng.poisson(rng.gamma(0.7, 6, size))
    y = np.column_stack([first, rng.poisson(first * rng.gamma(2, 0.5, size))])
    left, data = first > 15, frame_of(y, np.arange(size) % 2)
    data.loc[left, "y_1"] = np.nan
    data = pd.concat([data, *[data[left]] * 20], ignore_index=True)  # their own noise averages out
    found = last_visit(data, design_of(1), 100)[:, data.y_1.isna()].mean(axis=1)
    x = np.column_stack([np.ones(size), first])
    influence = np.linalg.pinv(x[~left])
    residuals = y[~left, 1] - x[~left] @ influence @ y[~left, 1]
    sandwich = np.linalg.norm(x[left].mean(axis=0) @ influence * residuals)
    assert found.std() == pytest.approx(sandwich, rel=0.25)


@pytest.mark.parametrize(
    ("subgroups", "imputation", "smooth"),
    [("y_0 > 0", {}, {}), ("y_0 > 0", {}, {"smooth": "slope"}), ("high", {"terms": []}, {})],
)
def test_an_effect_beyond_a_cut_stays_there(subgroups, imputation, smooth):
    rng, size = np.random.default_rng(0), 1500
    y, drug = rng.normal(0, [1, 0.3, 0.3], (size, 3)), np.arange(size) % 2 == 1
    y[:, 1:] -= np.outer(drug & (y[:, 0] > 0), [1.5, 3])
    y[rng.random(size) < 0.5, 1:] = np.nan
    data = frame_of(y, drug, high=np.where(y[:, 0] > 0, "yes", "no"))
    design = design_of(2, *({subgroups} & {"high"}), imputation=imputation)
    design["variables"]["y"] |= smooth
    result = gf.trial(data, design, m=5, seed=1, jobs=1)
    before = result.completed(0)
    assert result.by_group(subgroups).estimate.tolist() == pytest.approx([0, -3], abs=0.1)
    np.testing.assert_array_equal(result.completed(0), before)
