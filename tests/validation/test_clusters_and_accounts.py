"""Rank scores across clusters, and what a validation says of its rows, resamples and seed."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.report import wording

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")

MODEL = gf.Model("y ~ x", missing="mean")
BY_SITE = {"cluster": "site", "repeats": 1, "jobs": 1}


def sites(seed, slope=1.0, baselines=0.0, rows=1000):
    """Ten sites that differ in x, and in z, which is the same for all of a site's patients."""
    rng, site = np.random.default_rng(seed), np.arange(rows) % 10
    z = rng.normal(size=10)[site]
    x = z + rng.normal(size=rows)
    linear = -1 + slope * x + baselines * rng.normal(size=10)[site]
    y, time = (rng.random(rows) < expit(linear)).astype(int), rng.exponential(np.exp(-linear))
    noise = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "z": z, "noise": noise, "site": site, "y": y, "time": time})


@pytest.mark.parametrize("method", ["cv_average", "cv_optimism"])
@pytest.mark.parametrize("predictor", ["x", "z"])
def test_c_compares_patients_of_different_sites(predictor, method):
    # One predictor's ranking cannot be overfitted, so its own C is the answer.
    data = sites(0)
    result = gf.validate(gf.Model(f"y ~ {predictor}"), data, method=method, **BY_SITE)
    expected = roc_auc_score(data.y, data[predictor])
    assert result.summary().corrected["C"] == pytest.approx(expected, abs=0.02)


def test_sites_rates_do_not_pass_for_a_negative_slope():
    """Without the shift the mean is under -1, and without withholding, one in seven misses 0."""
    from studies.strained_intervals import NOISE_IN_SITES, cohorts

    rows = []
    for options, data, *_ in cohorts(NOISE_IN_SITES, 25):
        result = gf.validate(NOISE_IN_SITES.model(), data, resamples=8, curve="rcs", **options)
        rows.append(result.summary().loc["Slope"])
    slopes = pd.DataFrame(rows)
    assert slopes.corrected.median() > -0.5
    assert slopes.upper.notna().sum() >= 8
    assert not (slopes.upper < 0).any()


def test_a_difference_that_rests_on_few_sites_gets_no_limits():
    from studies.strained_intervals import SITE_LEVEL, cohorts

    options, data, *_ = next(cohorts(SITE_LEVEL, 1))
    models = {"patient": SITE_LEVEL.model((0,)), "site": SITE_LEVEL.model((0, 1))}
    result = gf.compare(models, data, resamples=10, **options)
    assert result.differences().lower.isna().all()
    assert "difference-between-clusters" in [notice.code for notice in result.notices]


def test_the_rank_scores_of_a_time_to_event_compare_different_sites():
    model = gf.Model("Surv(time, event) ~ z", horizon=1)
    table = gf.validate(model, sites(0).assign(event=1), **BY_SITE).summary()
    assert (table.loc[["C", "C_Uno", "AUC"], "apparent"] > 0.6).all()
    assert (table.loc[["C", "C_Uno", "AUC"], "optimism"].abs() < 0.02).all()


@pytest.mark.parametrize("learner", [{}, {"learner": DecisionTreeClassifier()}])
def test_noise_has_a_c_of_a_half_when_sites_differ_in_their_rates(learner):
    model = gf.Model("y ~ noise", missing="mean", **learner)
    found = [
        gf.validate(model, sites(seed, 0, 1), interval="none", **BY_SITE).summary().corrected["C"]
        for seed in range(8)
    ]
    assert np.mean(found) == pytest.approx(0.5, abs=0.025)


def test_the_roc_curve_of_sites_encloses_their_c():
    result = gf.validate(gf.Model("y ~ noise"), sites(0, 0, 1), interval="none", **BY_SITE)
    heights = result.roc().corrected.to_numpy()
    area = np.mean(heights[1:] + heights[:-1]) / 2
    assert area == pytest.approx(result.summary().corrected["C"], abs=0.005)


def test_repeated_patients_are_counted_as_rows_in_clusters():
    data = pd.concat([sites(0, rows=150).assign(id=range(150))] * 4, ignore_index=True)
    result = gf.validate(MODEL, data, cluster="id", resamples=10)
    expected = f"600 rows with {data.y.sum()} events, in 150 clusters by id"
    assert expected in " ".join(wording.opening(result, 5))
    size = result.sample_size()
    assert 150 < size.needed < 600
    assert size.enough is None
    assert "assume independent rows, but these came from 150 clusters, so they may" in size.verdict


def methods(model=MODEL, **options):
    data = sites(0, rows=200)
    data.loc[:30, "x"] = np.nan
    return wording.validation_methods(gf.validate(model, data, **options), 5)


def test_the_methods_say_what_ran():
    usual = methods(resamples=10)
    assert "scored with their gaps" in usual
    assert not any(words in usual for words in ("analyst", "held-out", "Clusters"))
    complete = methods(gf.Model("y ~ x", missing="complete-case"), resamples=10)
    assert "were not scored" in complete
    assert "with their gaps" not in complete
    assert "Curves and groups have held-out limits" in methods(resamples=10, interval="shifted")
    assert "2 folds that the analyst supplied" in methods(folds=np.arange(200) % 2)
    assert "2 resamples that the analyst supplied" in methods(resamples=[range(150), range(200)])
    assert "Clusters were resampled, keeping each site whole" in methods(**BY_SITE)


def test_the_seed_governs_numpys_global_generator_and_leaves_it_as_it_was():
    model = gf.CustomModel(
        outcome="y",
        fit=lambda rows: np.random.normal(size=2),  # noqa: NPY002
        predict=lambda slopes, rows: expit(rows[["x", "noise"]] @ slopes),
    )
    data, before = sites(0, rows=200), np.random.get_state()  # noqa: NPY002
    first, again, other = (
        gf.validate(model, data, folds=3, repeats=1, seed=seed, jobs=1).summary()
        for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert first.corrected["C"] != other.corrected["C"]
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_stability_after_a_tiny_cross_validation_rests_on_enough_models():
    result = gf.validate(MODEL, sites(0, rows=200), folds=2, repeats=1)
    assert len(result.stability().predictions) == 50
