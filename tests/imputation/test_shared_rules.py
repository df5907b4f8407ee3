"""The sampler and its rules, as both `impute` and `trial` use them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import truncnorm

import gapfit as gf
from gapfit.data.schema import Column
from gapfit.imputation.methods import named_method
from gapfit.imputation.methods.protocol import Training
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.steps import ColumnModel
from gapfit.imputation.variables import lay_out
from gapfit.notices import Log

NUMBER = Column("number", "continuous")
SIZE = 4000
GAPS = np.arange(SIZE) % 2 == 0
X, NOISE = np.random.default_rng(0).standard_normal((2, SIZE))


def by_impute(y, bounds=None, delta=()):
    data = pd.DataFrame({"x": X, "y": np.where(GAPS, np.nan, y)})
    bounds = {"y": bounds} if bounds else None
    frames = gf.impute(data, 4, 1, methods="linear", bounds=bounds, delta=delta)
    return np.array([frame.y[GAPS] for frame in frames])


def by_trial(y, bounds=None, delta=()):
    data = pd.DataFrame({"x": X, "y": np.where(GAPS, np.nan, y)})
    design = {"outcome": {"value": "y"}, "variables": {"x": {}, "y": {"at": 1, "bounds": bounds}}}
    frames = gf.trial(data, design, m=4, delta=delta).imputations()
    return np.array([frame.y[GAPS] for frame in frames])


both = pytest.mark.parametrize("imputed", [by_impute, by_trial])


@both
def test_a_scale_keeps_its_ceiling_and_nearly_its_mean(imputed):
    y = np.minimum(88 + 8 * X + 12 * NOISE, 100)
    draws = imputed(y, (0, 100))
    assert draws.max() == 100
    assert (draws == 100).mean() > 0.08
    assert draws.mean() == pytest.approx(y[GAPS].mean(), abs=0.1 * y.std())


@both
def test_a_value_that_is_always_positive_is_never_drawn_as_zero(imputed):
    y = np.exp(0.5 * X + 0.7 * NOISE)
    assert (imputed(y).min() > 0) == (imputed is by_trial)  # which needs no bounds for it
    assert imputed(y, (0, 1000)).min() > 0


@both
def test_whole_numbers_stay_whole_under_a_shift_and_within_bounds(imputed):
    y = np.round(10 + X + NOISE)
    plain, moved = imputed(y), imputed(y, delta={"y": 0.3})
    far = imputed(y, (0, 20.5), {"y": 50})
    assert not (np.array([plain, moved]) % 1).any()
    assert (moved - plain).mean() == pytest.approx(0.3, abs=0.02)
    assert (far == 20).all()


def test_a_bound_that_observed_values_pass_is_a_condition_on_the_gaps():
    draws = by_impute(NOISE, (None, 0))
    assert [draws.mean(), draws.std()] == pytest.approx(
        [truncnorm.mean(-np.inf, 0), truncnorm.std(-np.inf, 0)], abs=0.04
    )


def test_a_missing_response_is_weighed_by_the_chance_of_the_recorded_treatment():
    responded = 1.0 * (X > 0)
    data = pd.DataFrame({"first": "a", "responded": np.where(GAPS, np.nan, responded)})
    offers = np.where(responded, 0.8, 0.2)
    data["second"] = np.where(np.random.default_rng(1).random(SIZE) < offers, "c", "d")
    groups = {
        "well": {"when": "responded == 1", "options": {"c": 4, "d": 1}},
        "ill": {"when": "responded == 0", "options": {"c": 1, "d": 4}},
    }
    design = {
        "outcome": {"value": "x"},
        "variables": {"responded": {"at": 1}, "x": {"at": 2}},
        "stages": [
            {"treatment": "first", "options": ["a"]},
            {"treatment": "second", "time": 1, "groups": groups},
        ],
    }
    frames = pd.concat(gf.trial(data.assign(x=NOISE), design, m=4).imputations())
    shares = frames[np.tile(GAPS, 4)].groupby("second").responded.mean()
    assert shares.tolist() == pytest.approx([0.8, 0.2], abs=0.04)


def test_a_method_needs_only_arrays():
    y = 2 * X + NOISE
    target = lay_out([NUMBER], np.where(GAPS, np.nan, y)[None], {})[0]
    x = np.array([[np.ones(SIZE), (y - target.centre) / target.scale, X]])
    data = Training(x, target, np.array([0, 2]))
    model = named_method(NUMBER, "linear", 5).fit(data, None, np.random.default_rng(0))
    medians = model.draw(x, np.arange(SIZE), np.full((1, SIZE), 0.5))[0]
    assert np.polyfit(X, medians, 1).tolist() == pytest.approx([2, 0], abs=0.1)


def test_a_new_kind_of_step_takes_the_place_of_a_method():
    @dataclass
    class Twice(ColumnModel):
        source: int

        def fit(self, chains, step):
            return lambda state, rows, uniforms: 2 * state.current(self.source, rows)

    values = np.array([X, np.where(GAPS, np.nan, 2 * X)])
    sampler = Sampler([NUMBER] * 2, [named_method(NUMBER, None, 5), Twice(0)], values, Log())
    tables = next(sampler.complete(2, 1, np.random.default_rng(0)))
    assert (tables[1] == 2 * X).all()


def test_the_seed_governs_a_method_that_uses_the_global_generator():
    def careless(x, y, new, rng):
        return np.random.normal(size=len(new))  # noqa: NPY002

    data = pd.DataFrame({"x": X, "y": np.where(GAPS, np.nan, NOISE)})[:50]
    first, again, other = (
        gf.impute(data, 2, 1, methods=careless, seed=seed).long() for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)
