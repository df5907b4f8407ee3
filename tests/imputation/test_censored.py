import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import gapfit as gf
from gapfit.data.limits import beyond_limit
from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains
from gapfit.imputation.limits.censored import CensoredNormal
from gapfit.imputation.limits.tobit import fit_tobit
from gapfit.imputation.steps import Step
from gapfit.imputation.variables import lay_out

SHAPES = {
    "log-normal": stats.lognorm(0.9),
    "normal": stats.norm(10, 2),
    "around zero": stats.norm(0, 2),
    "gamma": stats.gamma(3),
}


def measured(shape, rows=4000):
    rng = np.random.default_rng(1)
    z = rng.standard_normal(rows)
    x = SHAPES[shape].ppf(stats.norm.cdf(0.6 * z + 0.8 * rng.standard_normal(rows)))
    return x, z, rng


def drawn(cells, z, iterations=1):
    imputations = gf.impute(pd.DataFrame({"x": cells, "z": z}), 6, iterations)
    return np.array([frame["x"] for frame in imputations])


def test_the_regression_is_that_of_greatest_likelihood():
    x, z, _ = measured("around zero")
    order = np.argsort(~((x < -0.5) | (x > 3)), kind="stable")
    y, design = np.clip(x[order], -0.5, 3), np.array([np.ones(x.size), z[order]])
    below, above = y == -0.5, y == 3

    def loss(parameters):
        normal = stats.norm(parameters[:2] @ design, parameters[2])
        return -np.select(
            [below, above], [normal.logcdf(y), normal.logsf(y)], normal.logpdf(y)
        ).sum()

    expected = optimize.minimize(loss, [0, 1, 2]).x
    mode = fit_tobit(design[None], y[None], np.where(below, 1.0, -1.0)[below | above]).mode[0]
    assert np.allclose(np.r_[mode[:2], 1] / mode[2], expected, atol=0.003)


@pytest.mark.parametrize("shape", SHAPES)
def test_half_censored_values_are_restored_at_the_first_iteration(shape):
    x, z, _ = measured(shape)
    limit = round(SHAPES[shape].median(), 2)
    below = x < limit
    values = drawn(pd.Series(x, dtype=object).mask(below, f"<{limit}"), z)
    assert (values[:, below] < limit).all()
    assert (values > 0).all() == (x > 0).all()
    assert np.array_equal(values[0, ~below], x[~below])
    levels = [0.1, 0.5, 0.9]
    error = np.quantile(values[:, below], levels) - np.quantile(x[below], levels)
    assert np.abs(error).max() < 0.3 * x[below].std()
    assert np.corrcoef(values[0], z)[0, 1] == pytest.approx(np.corrcoef(x, z)[0, 1], abs=0.03)


def test_several_limits_on_both_sides_and_plain_gaps_share_a_column():
    x, z, rng = measured("log-normal")
    limit = rng.choice([0.4, 0.8], x.size)
    gaps = rng.random(x.size) < 0.4 * stats.norm.cdf(z)
    below, above = (x < limit) & ~gaps, (x > 3) & ~gaps
    cells = pd.Series(x, dtype=object).mask(below, pd.Series(limit).map("<{}".format))
    values = drawn(cells.mask(above, ">3").mask(gaps), z)
    assert (values[:, below] < limit[below]).all()
    assert (values[:, above] > 3).all()
    for rows in (below, above, gaps):
        assert np.log(values[:, rows]).mean() == pytest.approx(np.log(x[rows]).mean(), abs=0.06)
    for side in (lambda v: v < 0.4, lambda v: v > 3):
        assert side(values[:, gaps]).mean() == pytest.approx(side(x[gaps]).mean(), abs=0.03)


@pytest.mark.parametrize("text", ["<5", "<=4"])
def test_whole_numbers_stay_whole_and_positive(text):
    x, z, _ = measured("log-normal", 500)
    x = np.ceil(5 * x)
    values = drawn(pd.Series(x, dtype=object).mask(x <= 4, text), z)
    assert set(values[:, x <= 4].ravel()) == {1, 2, 3, 4}


def test_a_count_with_zeros_keeps_them_under_a_ceiling():
    rng = np.random.default_rng(0)
    z = rng.standard_normal(1000)
    x = rng.poisson(np.exp(1 + 0.8 * z))
    gaps = rng.random(x.size) < 0.3
    values = drawn(pd.Series(x, dtype=object).mask(x > 12, ">12").mask(gaps), z)
    assert values[:, (x > 12) & ~gaps].min() == 13
    assert values.min() == 0
    assert (values[:, gaps] == 0).mean() == pytest.approx((x[gaps] == 0).mean(), abs=0.05)


@pytest.mark.parametrize("exact", [[], [7.0], [7.0, 7.0, 7.0], [6.0, 9.5]])
def test_a_resample_with_next_to_no_exact_value_still_draws_within_the_limit(exact):
    x = np.array([*exact, *[beyond_limit(5, True)] * 6, np.nan])
    values = np.array([x, np.arange(x.size, dtype=float)])
    variables = lay_out([Column("x", "continuous"), Column("z", "continuous")], values, {})
    chains, model = Chains(variables, values, 50), CensoredNormal(variables[0], x)
    rng, rows = np.random.default_rng(0), chains.missing[0]
    draw = model.fit(chains, Step(0, rows, model, rng, np.array([0, 2])))
    draws = draw(chains, rows, rng.random((50, rows.size)))
    assert ((draws[:, :-1] > 0) & (draws[:, :-1] < 5)).all()
    assert np.isfinite(draws).all()


def test_a_censored_outcome_is_analysed_without_bias():
    x, z, _ = measured("around zero")
    frame = pd.DataFrame({"y": pd.Series(x, dtype=object).mask(x < 0, "<0"), "z": z})
    found = gf.impute(frame, 10, 2).analyse("y ~ z").summary().loc["z"]
    assert found["estimate"] == pytest.approx(1.2, abs=2.5 * found["se"])
    assert found["se"] > 1.1 * 1.6 / np.sqrt(x.size)  # that of exact values
