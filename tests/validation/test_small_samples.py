"""Intervals and groups where events or clusters are few, against closed forms and known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.validation import stability
from studies import strained_intervals
from studies.designs import pure_noise
from studies.populations import Population

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")


def sample(population, seed=0):
    rng = np.random.default_rng(seed)
    return population.cohort(population.site_effects(population.sites or 1, rng), rng)


def width(result, score):
    return np.ptp(result.summary().loc[score, ["lower", "upper"]].to_numpy())


@pytest.fixture(scope="module")
def linear():
    population = Population(300, 0, (1.0, 0.5), "continuous")
    return population.model([1]).fit(sample(population))


def errors_by_site(linear, sizes, shifts):
    data = pd.DataFrame({"site": np.repeat(range(len(sizes)), sizes)})
    data["X1"] = np.random.default_rng(0).standard_normal(len(data))
    data["y"] = linear.predict(data) + np.repeat(shifts, sizes)
    return gf.evaluate(linear, data, cluster="site")


@pytest.mark.parametrize("shifts", [[-1, 1], [-1, 0.2, -0.2, 1]])
def test_a_mean_over_equal_clusters_has_students_interval(shifts, linear):
    result = errors_by_site(linear, [30] * len(shifts), shifts)
    expected = np.ptp(stats.ttest_1samp(shifts, 0).confidence_interval())
    assert width(result, "CITL") == pytest.approx(expected, rel=0.08)


def test_clusters_that_agree_by_chance_are_worth_no_more_than_their_patients(linear):
    errors = np.tile(np.linspace(-1, 1, 50), 3)
    data = pd.DataFrame({"site": np.repeat([0, 1, 2], 50), "X1": np.cos(np.arange(150))})
    data["y"] = linear.predict(data) + errors
    result = gf.evaluate(linear, data, cluster="site")
    assert width(result, "CITL") == pytest.approx(2 * 1.96 * stats.sem(errors), rel=0.2)


def test_tiny_clusters_add_hardly_any_degrees_of_freedom(linear):
    three = errors_by_site(linear, [300] * 3, [-1, 0, 1])
    nine = errors_by_site(linear, [300] * 3 + [1] * 6, [-1, 0, 1] + [0] * 6)
    assert width(nine, "CITL") == pytest.approx(width(three, "CITL"), rel=0.2)


@pytest.mark.parametrize("event", [1, 0])
def test_c_with_few_events_has_delongs_logit_interval_with_their_degrees_of_freedom(event):
    rng = np.random.default_rng(3)
    y = np.repeat([1, 0], [8, 600])
    data = pd.DataFrame({"y": y if event else 1 - y, "x": 1.5 * y + rng.standard_normal(y.size)})
    found = gf.evaluate(gf.Model("y ~ x").fit(data), data).summary().loc["C"]
    above = data.x.to_numpy()[:8, None] > data.x.to_numpy()[8:]
    c, error = above.mean(), np.hypot(stats.sem(above.mean(1)), stats.sem(above.mean(0)))
    reach = stats.t.ppf(0.975, 7) * error / (c * (1 - c))
    assert logit([found.lower, found.upper]) - logit(c) == pytest.approx([-reach, reach], rel=0.12)


def test_a_perfect_c_gets_no_interval_of_zero_width():
    data = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) >= 34})
    found = gf.evaluate(gf.Model("y ~ x").fit(data), data).summary().loc["C"]
    assert found.estimate == 1
    assert np.isnan([found.lower, found.upper]).all()


def test_a_group_that_is_one_cluster_has_the_interval_of_its_patients():
    population = Population(900, -1, (0.8, 0.5), sites=5)
    data = sample(population)
    fitted = population.model().fit(sample(population, 1))
    row = gf.evaluate(fitted, data, cluster="site").by_group("site").iloc[2]
    alone = gf.evaluate(fitted, data[data.site == 2]).summary().loc["C"]
    assert [row.C, row.C_lower, row.C_upper] == pytest.approx(
        [alone.estimate, alone.lower, alone.upper], abs=0.01
    )
    table = gf.validate(population.model(), data, cluster="site", repeats=1).by_group("site")
    assert (table.C_upper - table.C_lower).between(0.1, 0.3).all()


def test_folds_of_clusters_count_by_their_events():
    population = Population(600, -1, (0.8, 0.5), sites=4, unequal=1)
    data = sample(population, 2).dropna()
    within = {"within": gf.Score(roc_auc_score, pooled=False)}
    result = gf.validate(population.model(), data, cluster="site", repeats=1, scores=within)
    each = [
        roc_auc_score(own.y, population.model().fit(data[data.site != site]).predict(own))
        for site, own in data.groupby("site")
    ]
    expected = np.average(each, weights=data.groupby("site").y.sum())
    assert abs(expected - np.mean(each)) > 0.002
    assert result.summary().corrected["within"] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["cv_average", "boot_optimism"])
def test_the_refit_noise_of_useless_predictors_has_its_closed_form(method):
    # With p useless predictors and unit errors, the mean squared error gains (2p - z'z) / n, and
    # h(i, j) = -2 e(i) e(j) x(i)'x(j) / n^2. Its squares sum to 4p / n^2, or p / n^2 for the RMSE.
    population = Population(1000, 0, (0, 1, 0, 0, 0, 0), "continuous")
    models = {"small": population.model([1]), "large": population.model([1, 2, 3, 4, 5])}
    spreads = []
    for seed in range(3):
        both = gf.compare(models, sample(population, seed), method=method, resamples=50, seed=seed)
        spreads.append((both._common["large"] - both._common["small"]).refit_noise[:, 1].std())
    assert np.mean(spreads) == pytest.approx(np.sqrt(4) / 1000, rel=0.2)


def test_differences_between_nearly_identical_models_cover():
    population = Population(300, 0, (0.5, 0.5, 0), "continuous")
    held = strained_intervals.differences(population, (0, 1), (0, 1, 2), 30)
    assert held.to_numpy().mean() >= 0.92


def test_a_learners_own_randomness_at_most_doubles_the_variance():
    population = Population(300, 0, (0.8, 0.5))
    model = gf.Model("y ~ X1", learner=DecisionTreeClassifier(min_samples_leaf=3))
    draws = gf.validate(model, sample(population), repeats=3)._draws.scores
    assert draws.refit_noise[:, 1].var() == pytest.approx(draws.draws[:, 1].var())


@pytest.mark.parametrize(("events", "scored"), [(2, False), (4, False), (5, True), (38, False)])
def test_a_group_or_pattern_needs_five_of_each_outcome(events, scored):
    population = Population(400, -0.5, (0.8, 0.5))
    data = sample(population).dropna().reset_index(drop=True)
    data.loc[:39, "y"] = (np.arange(40) < events).astype(int)
    data.loc[:39, "X0"] = np.nan
    data["ward"] = np.where(data.index < 40, "a", "b")
    result = gf.validate(population.model(), data, resamples=20)
    for row in (result.by_group("ward").loc["a"], result.by_pattern().loc["without X0"]):
        assert row[["C", "C_lower", "Brier", "Slope"]].notna().tolist() == [scored] * 4


def test_selection_after_cross_validation_is_from_the_bootstrap_fits_of_stability(monkeypatch):
    rng = np.random.default_rng(1)
    data = pure_noise(400, 4, 0, rng)
    data["y"] = rng.random(400) < expit(data.X0)
    model = gf.Model("y ~ .", learner=gf.Backward())
    bootstrap = gf.validate(model, data, method="boot_simple", resamples=60).selection()
    runs, refit = [], stability.refit
    monkeypatch.setattr(stability, "refit", lambda *plan: runs.append(plan) or refit(*plan))
    result = gf.validate(model, data, repeats=3)
    assert result.selection().equals(bootstrap)
    assert bootstrap.share.between(0.1, 0.9).any()
    assert len(result.stability().predictions) == 60
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("learner", "method", "noticed"),
    [
        (DecisionTreeClassifier(), "boot_optimism", True),
        (DecisionTreeClassifier(), "boot_simple", True),
        (DecisionTreeClassifier(), ".632", True),
        (DecisionTreeClassifier(), "cv_average", False),
        (gf.Logistic(), "boot_optimism", False),
    ],
)
def test_a_bootstrap_that_flatters_names_the_honest_method(learner, method, noticed):
    data = pure_noise(300, 3, 0, np.random.default_rng(0))
    result = gf.validate(gf.Model("y ~ .", learner=learner), data, method=method, resamples=20)
    messages = [notice.message for notice in result.notices if notice.code == "flattered"]
    assert ["cv_average" in message for message in messages] == ([True] if noticed else [])
