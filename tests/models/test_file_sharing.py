"""Plant a patient, and try to get them back from the model file."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.support import ROOT, STRATEGIES, notices, quietly

STORED = ROOT / "tests" / "stored"


def cohort(rows=300, seed=0):
    """Row 0 has the highest age and marker. `assay` was measured in twelve patients."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": rng.uniform(30, 74, rows),
            "marker": rng.lognormal(1, 0.5, rows),
            "assay": np.where(np.arange(rows) < 12, rng.normal(140, 30, rows), np.nan),
            "site": rng.choice(["north", "south", "west"], rows),
            "time": rng.exponential(900, rows),
            "died": (rng.random(rows) < 0.5).astype(int),
        }
    )
    data.loc[0, ["age", "marker"]] = 74.637, 87.654
    return data


def saved(model, data, tmp_path, **options):
    quietly(model.fit(data).save, tmp_path / "model.json", **options)
    return (tmp_path / "model.json").read_text()


def errors_in(text):
    return json.loads(text)["strategy"]["equation"]["predictor"]["errors"]


def numbers_in(text):
    return np.unique(np.array(re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", text), float))


@pytest.mark.parametrize("left", ["died", "Surv(time, died)"])
@pytest.mark.parametrize("missing", [*(s for s in STRATEGIES if s != "stacked"), "synthetic"])
def test_no_number_in_a_file_is_a_patients(left, missing, tmp_path):
    data, formula = cohort(), f"{left} ~ age + log(marker) + assay"
    if missing == "synthetic":
        missing = gf.StackedImputation(2, reference="synthetic")
    model = gf.Model(formula, missing=missing, horizon=2000 if "Surv" in left else None)
    found = numbers_in(saved(model, data, tmp_path))
    own = data[["age", "marker", "assay", "time"]].stack().dropna().to_numpy()
    assert np.abs(found[:, None] / own - 1).min() > 1e-9


def test_the_quantile_table_does_not_move_with_an_outlier(tmp_path):
    tables = []
    for marker in (87.654, 31.2):
        data = cohort()
        data.loc[0, "marker"] = marker
        file = json.loads(saved(gf.Model("died ~ age + marker"), data, tmp_path))
        tables.append((file["unknowns"]["quantiles"], file["development"]))
    assert tables[0] == tables[1]


def test_a_level_of_one_is_refused_since_the_joint_model_gives_that_patient(tmp_path):
    data = cohort()
    data.loc[7, "site"] = "zeta"
    model = gf.Model("died ~ age + marker + site", missing="regression")
    with pytest.raises(gf.SettingError, match=r"Fewer than 5 patients have site=zeta.*merge"):
        saved(model, data, tmp_path)
    assert not list(tmp_path.iterdir())
    joint = json.loads(saved(model, data, tmp_path, min_cell=1))["strategy"]["filler"]["imputer"]
    score = joint["means"][0][0] + joint["means"][0][-1]
    age = np.interp(score, joint["grid"], joint["quantiles"][0])
    assert age == pytest.approx(data.age[7], abs=0.1)


def changed(**columns):
    return cohort().assign(**columns)


ROW = np.arange(300)
THIN = {
    "have a value of 'assay'": (
        "died ~ age + assay",
        {},
        {"assay": np.where(ROW < 4, ROW, np.nan)},
    ),
    "some level of a:b": ("died ~ a * b", {}, {"a": ROW < 102, "b": (ROW >= 100) & (ROW < 200)}),
    "one of a=.* and b=.* without": ("died ~ a + b", {}, {"a": ROW < 100, "b": ROW < 101}),
    "lack 'age', which has an indicator": (
        "died ~ age",
        {"missing": "indicator"},
        {"age": np.where(ROW < 2, np.nan, ROW + 0.5)},
    ),
    "behind a pattern's submodel": (
        "died ~ age + marker",
        {"missing": "pattern"},
        {"age": np.where(ROW < 4, np.nan, ROW + 0.5), "died": ROW % 2},
    ),
    "in the group 'Event'": ("died ~ age", {}, {"died": ROW < 3}),
    "some knots of rcs": ("died ~ age + rcs(assay, 3)", {}, {}),
    "have extra=True": (
        "died ~ age + assay",
        {"missing": gf.StackedImputation(2, reference="synthetic", auxiliary=["extra"])},
        {"extra": ROW < 1},
    ),
}


@pytest.mark.parametrize("cause", THIN)
def test_any_part_that_rests_on_a_few_is_refused(cause, tmp_path):
    formula, options, columns = THIN[cause]
    model, data = gf.Model(formula, **options), changed(**columns)
    with pytest.raises(gf.SettingError, match=f"Fewer than 5 patients .*{cause}.*min_cell=1"):
        saved(model, data, tmp_path)
    assert json.loads(saved(model, data, tmp_path, min_cell=1))["min_cell"] == 1


def test_a_higher_min_cell_refuses_more_and_must_be_fitted_for(tmp_path):
    fitted = gf.Model("died ~ age + assay").fit(cohort())
    with pytest.raises(gf.SettingError, match="Fewer than 13 patients have a value of 'assay'"):
        fitted.save(tmp_path / "model.json", min_cell=13)
    with pytest.raises(gf.SettingError, match=r"groups of 5.*min_cell=12"):
        fitted.save(tmp_path / "model.json", min_cell=12)
    with pytest.raises(gf.SettingError, match="min_cell"):
        fitted.save(tmp_path / "model.json", min_cell=0)


def test_the_imputations_estimates_do_not_give_the_one_imputed_patient(tmp_path):
    data = cohort().assign(y=lambda d: d.age + d.time / 100)
    data.loc[7, "marker"] = np.nan
    model = gf.Model("y ~ age + marker")
    errors = errors_in(saved(model, data, tmp_path, min_cell=1))
    moves = np.linalg.solve(errors["covariance"], np.diff(errors["estimates"], axis=0).T)
    move = moves[:, np.abs(moves[0]).argmax()]
    assert move[1] / move[0] == pytest.approx(data.age[7], rel=0.02)

    assert len(errors_in(saved(model, data, tmp_path))["estimates"]) == 1
    ours, theirs = gf.load(tmp_path / "model.json").summary(), model.fit(data).summary()
    assert ours[["estimate", "se"]].to_numpy() == pytest.approx(theirs[["estimate", "se"]])


def test_small_counts_are_withheld_and_the_loaded_model_still_knows_its_gaps(tmp_path):
    data = cohort()
    data.loc[:1, "site"] = None
    data.loc[5, "died"] = np.nan
    text = saved(gf.Model("died ~ age + site"), data, tmp_path)
    site = json.loads(text)["development"]["profiles"][1]
    assert site["missing"] is None
    assert site["counts"].count(None) == 1
    assert "Removed fewer than 5 rows" in text
    loaded = gf.load(tmp_path / "model.json")
    assert not notices(loaded.predict(data))
    mix = gf.evaluate(loaded, cohort(seed=1)).case_mix()["development"]
    assert mix["site"].isna().sum() == 2


def test_a_rare_pattern_is_neither_listed_nor_dealt_to_synthetic_rows(tmp_path):
    data = cohort()
    data.loc[200, "age"] = np.nan
    synthetic = gf.StackedImputation(2, reference="synthetic")
    file = json.loads(saved(gf.Model("died ~ age + assay", missing=synthetic), data, tmp_path))
    ages, assays, _ = file["strategy"]["imputer"]["values"]
    assert None not in ages
    assert None in assays
    model = gf.Model("died ~ age + assay", missing="pattern")
    saved(model, data, tmp_path)
    loaded = gf.load(tmp_path / "model.json")
    assert set(loaded.coefficients.index) == {"complete", "without assay"}
    assert loaded.predict(data).equals(model.fit(data).predict(data))


def test_every_stretch_of_the_baseline_holds_five_events_and_it_errs_neither_way():
    errors = []
    for seed in range(20):
        data = cohort(seed=seed)
        fitted = gf.Model("Surv(time, died) ~ age", horizon=700, missing="mean").fit(data)
        deaths = data.time[data.died == 1]
        held = np.histogram(deaths, [0, *fitted.baseline.index])[0]
        assert ((held == 0) | (held >= 5)).all()
        # Breslow's estimate, with all its steps.
        hazards = np.exp(fitted.coefficients["age"] * data.age)
        steps = np.array([1 / hazards[data.time >= time].sum() for time in deaths])
        assert np.exp(fitted.coefficients.iloc[0]) == pytest.approx(steps[deaths <= 700].sum())
        for horizon in (100, 250, 500, 1000):
            ours = np.exp(fitted.at(horizon).coefficients.iloc[0])
            errors.append(ours / steps[deaths <= horizon].sum() - 1)
    assert abs(np.mean(errors)) < 0.015  # steps at the same knots would give about -0.1
    assert np.abs(errors).max() < 0.25


def test_a_model_serves_no_later_time_that_would_rest_on_a_few_events():
    data = cohort()
    longest = data.time.nlargest(20)
    horizon = float(longest.min())
    data.loc[longest.index, "died"] = 0
    data.loc[longest.index[[10, 12]], "died"] = 1
    assert 0 < data.died[data.time > horizon].sum() < 5
    fitted = gf.Model("Surv(time, died) ~ age", horizon=horizon).fit(data)
    with pytest.raises(gf.DataError, match="beyond follow-up"):
        fitted.at(horizon + 50)


def test_a_version_1_baseline_keeps_its_steps():
    file = json.loads((STORED / "v1-survival.json").read_text())
    (before, intercept), (after, _) = file["strategy"]["equation"]["baseline"][20:22]
    loaded = gf.load(STORED / "v1-survival.json")
    assert loaded.at((before + after) / 2).coefficients.iloc[0] == intercept


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("v1-*.json")))
def test_a_version_1_model_is_saved_again_only_when_asked(name, tmp_path):
    old, patients = gf.load(STORED / f"{name}.json"), pd.read_csv(STORED / "predictions.csv")
    with pytest.raises(gf.SettingError, match=r"version 1.*fit the model again.*min_cell=1"):
        old.save(tmp_path / "model.json")
    old.save(tmp_path / "model.json", min_cell=1)
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 2
    again = gf.load(tmp_path / "model.json")
    assert quietly(again.predict, patients).equals(quietly(old.predict, patients))


def test_a_rounded_range_never_takes_a_transform_where_it_is_undefined():
    data = cohort().assign(age=lambda d: (d.age + 0.01).mask(d.index % 3 == 0))
    for missing in ("em", "regression"):
        fitted = gf.Model("died ~ log(age - 30) + marker", missing=missing).fit(data)
        assert fitted.columns[0].low > 30
        assert np.isfinite(fitted.predict(data)).all()


def test_a_value_clearly_past_development_is_flagged_and_ordinary_ones_seldom_are():
    fitted = gf.Model("died ~ age + log(marker)").fit(cohort()[1:])
    with pytest.warns(gf.GapfitWarning, match="'age' has values past the development range"):
        old = fitted.predict({"age": 95, "marker": 3}, details=True)
    assert old.warning.item() == "age is past the development range"
    new = quietly(fitted.predict, cohort(5000, seed=1)[1:], details=True)
    assert (new.warning != "").mean() < 0.01


def test_the_recipe_and_methods_say_what_ran():
    data = cohort()
    whole = gf.validate(gf.Model("died ~ age"), data, method="none")
    assert "20" not in whole.label + whole.development.methods_text
    assert "m = 20" in gf.Model("died ~ age + assay").fit(data).label
    noise = gf.RegressionImputation(noise=True).methods_text
    assert "one random draw" in noise
    assert "matching" not in noise
