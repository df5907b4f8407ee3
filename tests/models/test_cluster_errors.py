"""Standard errors that allow for clusters."""

import pickle

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.models.cohort import gather_cohort
from gapfit.models.families import regression
from gapfit.models.families.survival.residuals import score_residuals
from gapfit.models.families.survival.sorted_rows import SortedRows
from gapfit.notices import Log
from gapfit.numerics.risk_sets import AtRisk
from gapfit.report.fitted import page
from tests.support import reference

R = reference("clusters")
DATA = pd.DataFrame(R["data"])
COX = "Surv(years, died) ~ age + beds"


def fit(formula, data=DATA, **settings):
    return gf.Model(formula, **{"cluster": "site"} | settings).fit(data)


@pytest.mark.parametrize("outcome", ["score", "died", "visits"])
def test_errors_and_degrees_of_freedom_match_their_definition(outcome):
    learner = gf.Poisson() if outcome == "visits" else None
    summary = fit(f"{outcome} ~ age + beds", learner=learner).summary()
    assert summary["se"].tolist() == pytest.approx(R[outcome]["se"], rel=1e-4)
    assert summary["df"].tolist() == pytest.approx(R[outcome]["df"], rel=1e-4)


def test_linear_errors_match_the_sandwich_package():
    assert fit("score ~ age + beds").summary()["se"].tolist() == pytest.approx(R["sandwich"])


def test_cox_scores_match_survival_and_errors_lie_between_its_own_and_the_jackknife():
    summary = fit(COX, horizon=3).summary()
    assert (R["cox"]["uncorrected"] < summary["se"]).all()
    assert (summary["se"] < R["cox"]["jackknife"]).all()
    data = DATA.sort_values("years", ascending=False)
    x, times, events = data[["age", "beds"]].T.to_numpy(), data["years"], data["died"]
    times, events = times.to_numpy(float), events.to_numpy(float)
    rows = SortedRows(np.arange(times.size), times, events, None, None, AtRisk.of(times))
    risks = np.exp(summary["estimate"].to_numpy() @ x)
    scores, _ = score_residuals(rows, x, risks)
    totals = [np.bincount(data["site"] - 1, row) for row in scores[1:]]
    np.testing.assert_allclose(totals, R["cox"]["scores"], rtol=1e-4, atol=1e-3)


def test_analyse_and_the_saved_file_agree_with_the_fit_and_say_so(tmp_path):
    fitted = fit("died ~ age + beds")
    fitted.save(tmp_path / "model.json")
    loaded = gf.load(tmp_path / "model.json")
    analysed = gf.impute(DATA, m=2, cluster="site").analyse("died ~ age + beds")
    for pooled in (loaded.pooled, analysed):
        pd.testing.assert_frame_equal(pooled.summary(), fitted.summary())
        assert "Standard errors allow for 15 clusters." in repr(pooled)
    assert "allow for 15 clusters" in str(page(loaded).blocks)
    assert "clusters" not in repr(fit("died ~ age", cluster=False).pooled)


def test_backward_drops_a_term_that_only_independent_rows_would_support():
    rng = np.random.default_rng(3)
    site = np.repeat(np.arange(20), 50)
    data = pd.DataFrame({"site": site, "beds": rng.normal(size=20)[site]})
    data["y"] = rng.normal(size=20)[site] + rng.normal(size=1000)
    with_sites, without = (
        fit("y ~ beds", data, cluster=cluster, learner=gf.Backward(0.05)).coefficients["beds"]
        for cluster in ("site", False)
    )
    assert with_sites == 0 != without


def test_a_joint_test_holds_its_level_with_few_clusters():
    rng, site, p = np.random.default_rng(0), np.repeat(np.arange(10), 8), []
    model = gf.Model("y ~ a + b + c + d", missing="complete-case", cluster="site")
    data = pd.DataFrame(rng.normal(size=(80, 4)), columns=list("abcd")).assign(site=site)
    development = model.develop(data.assign(y=rng.normal(size=80)), None, Log())
    for _ in range(400):
        development.cohort.y[:] = rng.normal(size=10)[site] + rng.normal(size=80)
        pooled = development.fit(np.arange(80), rng, Log()).pooled()
        p.append(pooled.p_values([[1, 2, 3, 4]])[0])
    assert np.mean(np.array(p) < 0.05) < 0.06


def test_more_coefficients_than_clusters_have_no_joint_test():
    pooled = fit("score ~ rcs(age, 5)", DATA[DATA["site"] <= 3]).pooled
    with pytest.raises(gf.DataError, match="Too few clusters"):
        pooled.wald("age")
    assert pooled.p_values([[1, 2, 3, 4]])[0] == pytest.approx(
        min(1, 4 * pooled.summary()["p"][1:].min())
    )


@pytest.mark.parametrize("formula", ["score ~ age + own", "Surv(years, died) ~ age + own"])
def test_a_term_for_one_cluster_does_not_lose_its_error(formula):
    data, horizon = DATA.assign(own=DATA["site"] == 2), 3 if "Surv" in formula else None
    robust, plain = (
        fit(formula, data, cluster=cluster, horizon=horizon).summary()["se"].iloc[-1]
        for cluster in ("site", False)
    )
    assert robust > 0.8 * plain


def test_a_level_without_events_keeps_a_wide_interval():
    data = DATA.assign(rare=(DATA["died"] == 0) & (DATA.index % 8 == 0))
    robust, plain = (
        fit("died ~ age + rare", data, cluster=cluster).summary()["se"].iloc[-1]
        for cluster in ("site", False)
    )
    assert robust >= plain * (1 - 1e-9)


def test_resamples_work_out_no_errors_and_a_model_keeps_no_rows(monkeypatch):
    calls, real = [], regression.sandwich
    monkeypatch.setattr(regression, "sandwich", lambda *given: calls.append(1) or real(*given))
    gf.validate(gf.Model("died ~ age", cluster="site"), DATA, resamples=10, jobs=1)
    assert len(calls) == 1
    small, large = (len(pickle.dumps(fit("died ~ age", pd.concat([DATA] * n)))) for n in (1, 10))
    assert large < 1.2 * small


def test_a_cluster_drawn_twice_counts_as_two():
    model = gf.Model("died ~ age")
    cohort = gather_cohort(DATA, model.outcome_in(DATA), "site", Log())
    first, second = (np.flatnonzero(DATA["site"] == site) for site in (1, 2))
    clusters = cohort.model_clusters_of(np.concatenate([first, second, first]))
    assert np.unique(clusters, return_counts=True)[1].tolist() == [
        len(first),
        len(second),
        len(first),
    ]
