"""Imputation that allows for clusters."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.imputation.clusters.means import cluster_means
from gapfit.imputation.clusters.random_intercepts import ClusterData, draw_random_intercepts
from studies.clusters import cohort, with_gaps
from tests.support import notices


def impute(data, m=5, iterations=3, **settings):
    return gf.impute(data, m, iterations, **{"cluster": "site", "jobs": 1} | settings)


def share_between(values, site):
    """The correlation of two rows of one cluster."""
    centred = pd.Series(np.asarray(values, float)) - np.mean(np.asarray(values, float))
    groups = centred.groupby(np.asarray(site))
    products = (groups.sum() ** 2).sum() - (centred**2).sum()
    return products / (groups.size() * (groups.size() - 1)).sum() / centred.var()


def test_the_posterior_matches_a_mixed_model_from_statsmodels():
    from statsmodels.api import MixedLM

    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(150), rng.integers(1, 9, 150))
    z = rng.normal(size=site.size)
    y = 0.5 * z + 0.7 * rng.normal(size=150)[site] + 0.6 * rng.normal(size=site.size)
    table = np.tile([np.ones_like(z), z, y], (400, 1, 1))
    means, sizes = cluster_means(table, site, 150)
    centred = table - means[:, :, site]
    data = ClusterData(sizes, means, means[:, :0])
    drawn = draw_random_intercepts(data, centred @ centred.swapaxes(1, 2), None, rng)
    mixed = MixedLM(y, table[0, :2].T, site).fit()
    assert drawn.beta.mean(axis=0) == pytest.approx(mixed.fe_params, abs=0.01)
    assert drawn.beta.std(axis=0) == pytest.approx(mixed.bse_fe, rel=0.12)
    assert drawn.variance.mean() == pytest.approx(mixed.scale, rel=0.03)
    assert (drawn.variance * drawn.ratio).mean() == pytest.approx(mixed.cov_re[0, 0], rel=0.04)


@pytest.mark.parametrize("shape", [(40, 50), (400, 5)])
@pytest.mark.parametrize("gaps", ["scattered, by z", "whole clusters"])
def test_rows_of_a_cluster_stay_as_alike_as_they_were(shape, gaps):
    rng, shares = np.random.default_rng(1), []
    for seed in range(6):
        whole = cohort(rng, *shape, "binary")
        data = with_gaps(rng, whole, gaps)
        alone = impute(data, 1, cluster=False, exclude="site", seed=seed)[0]
        tables = whole, impute(data, 1, seed=seed)[0], alone
        shares.append(
            [[share_between(v, t["site"]) for v in (t["x"], t["g"] == "yes")] for t in tables]
        )
    truth, multilevel, flat = np.mean(shares, axis=0)
    assert multilevel == pytest.approx(truth, rel=0.15)
    assert (flat < 0.85 * truth).all()


@pytest.mark.parametrize("kind", ["unordered", "ordered"])
def test_each_cluster_keeps_its_own_levels(kind):
    rng, site = np.random.default_rng(2), np.repeat(np.arange(30), 30)
    level = np.where(rng.random(900) < 0.9, site % 4, rng.integers(4, size=900))
    lost = rng.random(900) < 0.4
    data = pd.DataFrame({"site": site, "stage": np.where(lost, np.nan, level)})
    completed = impute(data, types={"stage": kind})[0]
    assert (completed["stage"] == site % 4)[lost].mean() > 0.6  # a quarter would by chance


def test_a_site_that_lacks_a_column_is_placed_by_its_means():
    rng, site = np.random.default_rng(3), np.repeat(np.arange(60), 30)
    level = rng.normal(size=60)[site]  # z tells of x between sites, and not within them
    data = pd.DataFrame({"site": site, "z": level + rng.normal(size=1800)})
    data["x"] = np.where(site < 20, np.nan, level + rng.normal(size=1800))
    completed = pd.concat(impute(data, methods="linear")).query("site < 20").groupby("site").mean()
    assert np.polyfit(completed["z"], completed["x"], 1)[0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"methods": {"x": "linear"}, "bounds": {"x": (-5, 5)}},
        {"methods": "tree"},
        {"methods": {"x": lambda _, y, missing, rng: rng.choice(y, len(missing))}},
        {"ignore": np.arange(600) % 3 == 0},
        {"ignore": "z > 0"},
        {"ignore": np.arange(600) < 200},
    ],
)
def test_a_cluster_level_column_gets_one_value_and_any_that_is_known(settings):
    rng = np.random.default_rng(4)
    whole = cohort(rng, 60, 10, "continuous", cluster_level=True)
    whole["x"] = (3 * whole["x"]).round().clip(-5, 5)
    data = with_gaps(rng, whole, "cluster-level")
    data.loc[(data.index % 10 == 4) & (data["site"] % 2 == 0), ["x", "g"]] = np.nan
    imputations = impute(data, 3, 2, **settings)
    for name in ("x", "g"):
        known = data[name].notna().groupby(data["site"]).transform("any")
        for table in imputations:
            assert table[name].notna().all()
            assert table[name].groupby(data["site"]).nunique().max() == 1
            assert table[name][known].equals(whole[name][known])
    assert not imputations[0]["x"].equals(imputations[1]["x"])


def test_a_cluster_level_column_keeps_its_interactions():
    rng = np.random.default_rng(10)
    whole = cohort(rng, 400, 5, "continuous", cluster_level=True)
    whole["y"] += (0.5 * whole["x"] + (whole["g"] == "yes")) * whole["z"]
    model = gf.Model("y ~ x * z + g * z", missing=gf.MultipleImputation(5), cluster="site")
    truth, found = (
        model.fit(data).coefficients.filter(like=":").tolist()
        for data in (whole, with_gaps(rng, whole, "cluster-level"))
    )
    assert found == pytest.approx(truth, rel=0.1)


def test_a_rare_finding_is_not_taken_for_a_trait_of_its_cluster():
    site = np.repeat(np.arange(100), 4)
    data = pd.DataFrame({"site": site, "rare": np.where(site < 2, np.nan, 0.0), "z": site % 3})
    data.loc[[0, 4], "rare"] = 1.0  # the only known rows of their clusters
    assert pd.concat(impute(data)).query("site < 2")["rare"].mean() < 1


def test_ignored_rows_take_their_clusters_effects_and_change_nothing():
    rng, site = np.random.default_rng(5), np.repeat(np.arange(40), 30)
    level = 2 * rng.normal(size=40)[site]
    data = pd.DataFrame({"site": site, "z": rng.normal(size=1200)})
    data["x"] = np.where(rng.random(1200) < 0.3, np.nan, level + rng.normal(size=1200))
    is_new = site < 10
    ignored = is_new | (data.index % 3 == 0)
    completed = impute(data, ignore=ignored, methods="linear")[0]
    assert completed[~ignored].equals(impute(data[~ignored], methods="linear")[0])
    for rows in (is_new, ignored & ~is_new):
        assert (completed["x"] - level)[rows & data["x"].isna()].std() < 1.25


def test_a_shift_of_one_category_uses_its_own_clusters_effects():
    rng = np.random.default_rng(6)
    data = with_gaps(rng, cohort(rng, 30, 30, "binary"), "scattered, by z")
    data = data[["site", "g", "z", "x"]].assign(g=data["g"].map({"no": 0, "yes": 1}))
    data["g"] = data["g"].mask(data["g"].notna() & (data["site"] < 10), 1)
    shifted = pd.concat(impute(data, delta={"g": -0.01})).loc[data.index[data["g"].isna()]]
    assert shifted.query("site < 10")["g"].mean() > 0.8


@pytest.mark.parametrize("missing", ["multiple", "stacked"])
def test_a_patient_from_a_new_site_gets_a_risk(missing):
    rng = np.random.default_rng(7)
    data = with_gaps(rng, cohort(rng, 20, 20, "binary"), "whole clusters")
    fitted = gf.Model("y ~ .", missing=missing, cluster="site").fit(data)
    patient = {"z": 0.3, "x": None, "g": "yes"}
    risk = fitted.predict(patient).item()
    assert 0.4 < risk < 0.8
    assert fitted.predict(patient | {"site": 99}).item() == risk


def test_a_repeating_patient_is_the_cluster_by_default():
    rng = np.random.default_rng(8)
    data = with_gaps(rng, cohort(rng, 50, 4, "continuous"), "scattered, by z")
    data = data.rename(columns={"site": "patient_id"})
    imputations = impute(data, cluster=None)
    assert imputations[0].equals(impute(data, cluster="patient_id")[0])
    assert "cluster=False" in notices(imputations)["patient-repeats"].message
    assert imputations.analyse("y ~ x").clusters == 50
    assert impute(data, cluster=False).analyse("y ~ x").clusters is None


@pytest.mark.parametrize("clusters", [np.arange(60), np.arange(60) // 30, np.arange(60) > 0])
def test_awkward_clusters_give_sane_values(clusters):
    rng = np.random.default_rng(9)
    data = pd.DataFrame({"site": clusters, "z": rng.normal(size=60), "same": 1.0})
    data["x"] = np.where(data.index < 30, np.nan, rng.normal(size=60))
    assert pd.concat(impute(data, methods="linear"))["x"].abs().max() < 8
    twice = data.assign(x=(2 * data["z"]).mask(data["x"].isna()))
    for table in impute(twice, methods="linear"):
        np.testing.assert_allclose(table["x"], 2 * data["z"], atol=0.8)


@pytest.mark.parametrize("ignore", [None, np.arange(600) % 10 == 4])
def test_a_shift_leaves_alone_what_the_cluster_is_known_to_have(ignore):
    rng = np.random.default_rng(11)
    whole = cohort(rng, 60, 10, "continuous", cluster_level=True)
    data = whole.assign(x=whole["x"].mask((whole["site"] < 10) | (whole.index % 10 == 4)))
    plain, moved = (impute(data, 2, ignore=ignore, delta={"x": by})[0] for by in (0.0, 0.5))
    assert moved.query("site >= 10")["x"].equals(whole.query("site >= 10")["x"])
    assert (moved["x"] - plain["x"])[whole["site"] < 10].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("gaps", ["cluster-level", "whole clusters"])
def test_a_category_that_a_few_large_sites_lack_keeps_its_interaction(gaps):
    rng, ratios = np.random.default_rng(12), []
    model = gf.Model("y ~ x + g * z", missing=gf.MultipleImputation(5), cluster="site")
    for _ in range(12):
        whole = cohort(rng, 20, 100, "continuous", gaps == "cluster-level", "x + g * z")
        data = whole.assign(g=whole["g"].mask(whole["site"] < 8))
        truth, found = (model.fit(each).coefficients["g=yes:z"] for each in (whole, data))
        ratios.append(found / truth)
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("gaps", ["cluster-level", "whole clusters"])
def test_ignored_rows_change_nothing_under_a_formula(gaps):
    rng = np.random.default_rng(13)
    data = with_gaps(rng, cohort(rng, 30, 10, "continuous", gaps == "cluster-level"), gaps)
    ignored = (data["site"] < 8) | (data.index % 5 == 0)
    completed = impute(data, 2, ignore=ignored, analysis="y ~ x + g * z")[0]
    assert completed.notna().all(axis=None)
    assert completed[~ignored].equals(impute(data[~ignored], 2, analysis="y ~ x + g * z")[0])


def test_intercepts_settle_when_the_first_hazards_are_far_off():
    rng = np.random.default_rng([77, 113])
    whole = cohort(rng, 20, 50, "Cox", cluster_level=True)
    strategy = gf.MultipleImputation(5)
    model = gf.Model("Surv(time, y) ~ x + g + z", horizon=1, missing=strategy, cluster="site")
    fitted = model.fit(with_gaps(rng, whole, "cluster-level"), seed=113)
    assert fitted.coefficients[["x", "z"]].tolist() == pytest.approx([0.7, 0.5], abs=0.3)


def test_a_censored_value_of_a_whole_cluster_is_drawn_by_all_its_outcomes():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(1500), 4)
    log_x, effect = (each[patient] for each in rng.normal(size=(2, 1500)))
    x, y = np.exp(1 + log_x), 0.5 * log_x + 0.5 * effect + rng.normal(size=patient.size)
    full = gf.read(pd.DataFrame({"patient_id": patient, "x": x, "y": y}), na={"x": []})
    model = gf.Model("y ~ log(x)", missing=gf.MultipleImputation(5))
    censored = full.assign(x=full.x.astype(object).mask(x < 2, "<2"))
    best, ours = (model.fit(data).coefficients["log(x)"] for data in (full, censored))
    assert ours == pytest.approx(best, abs=0.03)
