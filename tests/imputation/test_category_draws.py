"""The shortcuts in models of categories leave their draws as they should be."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains
from gapfit.imputation.methods import choose_method
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.proportional_odds import ProportionalOdds
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Training
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.variables import lay_out
from gapfit.notices import Log
from gapfit.numerics.binary_fit import fit_binary
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.wide_multinomial import WideModel, is_wide


def columns_of(*levels):
    return [
        Column(f"c{k}", "unordered", tuple(range(count)))
        if count
        else Column(f"c{k}", "continuous")
        for k, count in enumerate(levels)
    ]


def training(levels, values, count):
    """Of the first column, given the others."""
    variables = lay_out(columns_of(*levels), values, {})
    chains = Chains(variables, values, count)
    slots = np.delete(np.arange(chains.x.shape[1]), variables[0].slots)
    return Training(chains.x, variables[0], slots, chains.products)


def three_levels(rows, rng):
    x = rng.gamma(2, size=(2, rows))
    chances = softmax(x.T @ [[0, 0.6, -0.5], [0, 0, 0.4]] - [0, 1, 2], axis=1)
    return np.vstack([rng.multinomial(1, chances).argmax(axis=1), x])


@pytest.mark.parametrize("rows", [600, 6000])  # the longer has its Hessian from a sample
def test_draws_under_a_kept_hessian_have_the_posterior_of_statsmodels(rows):
    rng = np.random.default_rng(0)
    data = training((3, 0, 0), three_levels(rows, rng), 300)
    drawn = Multinomial().fit(data, None, rng).drawn.reshape(300, -1)
    expected = sm.MNLogit(data.target.values, data.x[0, data.predictors].T).fit(disp=False)
    root = np.linalg.cholesky(expected.cov_params())
    standard = np.linalg.solve(root, (drawn - expected.params.T.ravel()).T)
    assert standard.mean(axis=1) == pytest.approx(0, abs=0.2)
    assert np.cov(standard) == pytest.approx(np.eye(6), abs=0.25)


def test_the_hessian_is_built_again_for_a_chain_whose_predictor_has_another_spread():
    rng = np.random.default_rng(1)
    values = three_levels(2000, rng)
    data = training((3, 0, 0, 0), np.vstack([values, rng.standard_normal(2000)]), 200)
    data.x[100:, -1] *= 3  # it has no effect, so no estimate moves far
    data.products[:] = data.x @ data.x.swapaxes(1, 2)
    slopes = Multinomial().fit(data, None, rng).drawn[:, 0, -1]
    assert slopes[:100].std() / slopes[100:].std() == pytest.approx(3, rel=0.3)


def test_an_ordered_fit_that_stops_early_is_near_the_full_one():
    rng = np.random.default_rng(2)
    x = rng.gamma(2, size=(2, 300))
    level = np.digitize([2, -0.5] @ x + rng.logistic(size=300), [0, 3, 11])
    data = training((4, 0, 0), np.vstack([level, x]), 200)
    full, early = (ProportionalOdds(exact).fit(data, None, rng) for exact in (True, False))
    errors = full.drawn.std(axis=0)
    assert (early.estimate - full.estimate) / errors == pytest.approx(0, abs=0.05)
    assert early.drawn.std(axis=0) == pytest.approx(errors, rel=0.25)


def test_a_wide_model_has_the_mode_of_scikit_learn():
    rng = np.random.default_rng(3)
    other, numbers = rng.integers(25, size=900), rng.standard_normal((2, 900))
    classes = (other + rng.integers(3, size=900) + 2 * (numbers[0] > 0)) % 12
    x = np.vstack([np.ones(900), numbers, other == np.arange(1, 25)[:, None]])
    weights = rng.uniform(0.5, 2, 900)
    beta = WideModel(x, classes, weights, PRIOR_PRECISION).maximise(np.zeros((27, 12)), 0.0, 1e-7)
    expected = LogisticRegression(C=0.5 / PRIOR_PRECISION, tol=1e-7, max_iter=1000)
    chances = expected.fit(x[1:].T, classes, weights).predict_proba(x[1:].T)
    assert softmax(x.T @ beta, axis=1) == pytest.approx(chances, abs=0.005)


def test_a_wide_models_draws_of_the_shares_vary_as_dirichlets_do():
    rng = np.random.default_rng(4)
    values = np.vstack([np.arange(600) % 40, rng.standard_normal((8, 600))])
    data = training((40, *[0] * 8), values, 30)
    assert is_wide(40, 9, 600)
    drawn = Multinomial().fit(data, None, rng).drawn
    logits = np.pad(drawn @ data.x[0, data.predictors], ((0, 0), (1, 0), (0, 0)))
    shares = softmax(logits, axis=1).mean(axis=2)
    assert shares.var(axis=0, ddof=1).mean() == pytest.approx(39 / 40**2 / 601, rel=0.2)


def test_the_cross_products_follow_the_draws_of_many_levels():
    rng = np.random.default_rng(5)
    values = np.vstack([rng.integers(40, size=(2, 700)), rng.standard_normal((2, 700))])
    values[rng.random(values.shape) < 0.2] = np.nan
    chains = Chains(lay_out(columns_of(40, 40, 0, 0), values, {}), values, 2)
    for target in (0, 2, 1, 0, 3, 1):
        draws = rng.integers(40, size=(2, chains.missing[target].size)).astype(float)
        draws[:, :3] = np.nan  # where the column does not apply
        chains.store(target, chains.missing[target], draws)
    assert np.array_equal(chains.x[:, 1:40], chains.completed()[0][:, None] == np.c_[1:40])
    assert chains.products == pytest.approx(chains.x @ chains.x.swapaxes(1, 2))


def test_firth_adds_a_half_to_each_cell_of_many_levels():
    rng = np.random.default_rng(6)
    level, events = np.arange(350) % 70, (rng.random((1, 350)) < 0.2).astype(float)
    x = np.vstack([np.ones(350), level == np.c_[1:70]])
    risks = 1 / (1 + np.exp(-fit_firth(x, np.zeros(350), events, np.ones(350)) @ x[:, :70]))
    assert risks == pytest.approx((np.bincount(level, events[0]) + 0.5) / 6, abs=1e-6)


@pytest.mark.parametrize("last", ["noise", "separating", "constant"])
def test_a_start_changes_neither_the_estimates_nor_the_verdict(last):
    rng = np.random.default_rng(7)
    y, x = (rng.random(200) < 0.4).astype(float), rng.standard_normal((1, 3, 200))
    x[0, 0] = 1.0
    x[0, 2] = {"noise": x[0, 2], "separating": y * (x[0, 2] > 1), "constant": 0.0}[last]
    arguments = x, np.zeros((1, 200)), y, np.ones(200)
    cold, warm = fit_binary(*arguments), fit_binary(*arguments, start=np.array([0.3, -0.2, 0.5]))
    assert warm[0] == pytest.approx(cold[0], abs=1e-7)
    assert warm[2] == cold[2] == ({2} if last == "separating" else set())


def test_the_tables_of_one_plain_chain_differ_as_much_as_those_of_separate_chains(monkeypatch):
    rng = np.random.default_rng(8)
    values = three_levels(300, rng)
    values[:2][rng.random((2, 300)) < 0.4] = np.nan
    columns = columns_of(3, 0, 0)
    sampler = Sampler(columns, [choose_method(c, None, 5) for c in columns], values, Log())

    def variance_between():
        tables = np.concatenate(list(sampler.complete(400, 5, rng)), axis=1)
        return (tables[0] * tables[1]).mean(axis=1).reshape(40, 10).var(axis=1, ddof=1).mean()

    separate = variance_between()
    monkeypatch.setattr(sampler, "batch_sizes", lambda m: [1] * m)
    assert sampler.runs(20) == [[1] * 10] * 2
    assert variance_between() == pytest.approx(separate, rel=0.25)
