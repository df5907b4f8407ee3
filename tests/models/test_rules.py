"""Derived, conditional and bounded columns in models."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gapfit as gf
from tests.support import notices

BMI = {"bmi": "w / (h / 100)^2"}


def bodies(rows=600):
    rng = np.random.default_rng(0)
    h, bmi = rng.normal(170, 9, rows), rng.normal(27, 4, rows)
    data = pd.DataFrame({"w": bmi * (h / 100) ** 2, "h": h, "bmi": bmi})
    gaps = rng.random(data.shape) < 0.2
    return data.mask(gaps).assign(y=0.3 * bmi + 0.1 * h + rng.normal(0, 0.5, rows))


def mothers(rows=800):
    rng = np.random.default_rng(1)
    age, parous = rng.normal(30, 5, rows), rng.random(rows) < 0.6
    weeks, preterm = 38 + (age - 30) / 5 + rng.normal(0, 1, rows), rng.random(rows) < 0.3
    y = 0.1 * age + parous * (1 + 2 * preterm + (weeks - 38)) + rng.normal(0, 0.5, rows)
    data = pd.DataFrame({"y": y, "age": age, "parous": np.where(parous, "yes", "no")})
    earlier = pd.DataFrame({"preterm": np.where(preterm, "yes", "no"), "weeks": weeks})
    return data.join(earlier[parous])


def multiple(**rules):
    return gf.MultipleImputation(m=5, iterations=3, **rules)


@pytest.fixture(scope="module")
def on_bmi():
    data = bodies().drop(columns="bmi")
    return gf.Model("y ~ bmi + h", missing=multiple(derived=BMI)).fit(data)


@pytest.fixture(scope="module")
def on_births():
    data = mothers()
    gaps = np.random.default_rng(2).random((len(data), 3)) < 0.1
    asked = ["parous", "preterm", "weeks"]
    data[asked] = data[asked].mask(gaps)
    return gf.Model("y ~ age + parous + preterm + weeks", missing=multiple()).fit(data)


def test_a_derived_column_need_not_be_in_the_data_nor_its_sources_in_the_formula(on_bmi):
    assert on_bmi.coefficients[["bmi", "h"]].tolist() == pytest.approx([0.3, 0.1], rel=0.1)
    by_hand = on_bmi.coefficients @ [1, 25, 180]
    for patient in ({"w": 81, "h": 180}, {"bmi": 25, "h": 180}, {"bmi": 25, "w": 81, "h": None}):
        found = on_bmi.predict(patient, details=True).iloc[0]
        assert found.prediction == pytest.approx(by_hand)
        assert found.missing == found.measure_next == found.warning == ""
    assert on_bmi.predict({"w": None, "h": 180}, details=True).measure_next.item() == "w"
    with pytest.raises(gf.DataError, match="no column 'bmi'"):
        on_bmi.predict({"h": 180})


def test_a_known_derived_value_informs_missing_sources():
    fitted = gf.Model("y ~ w + h", missing=multiple(derived=BMI)).fit(bodies())
    new = pd.DataFrame({"bmi": [22, 33], "w": np.nan, "h": np.nan})
    expected = fitted.coefficients @ [[1, 1], new.bmi * (1.7**2 + 0.09**2), [170, 170]]
    assert fitted.predict(new).tolist() == pytest.approx(expected.tolist(), abs=0.15)
    assert fitted.predict({"w": 81, "h": 180}).item() == pytest.approx(
        fitted.coefficients @ [1, 81, 180]
    )


def test_a_derived_value_that_contradicts_its_sources_is_kept_with_a_warning(on_bmi):
    with pytest.warns(gf.GapfitWarning, match="over 1% from its formula"):
        found = on_bmi.predict({"bmi": 30, "w": 81, "h": 180})
    assert found.item() == pytest.approx(on_bmi.coefficients @ [1, 30, 180])


def test_without_a_source_nothing_derived_from_it_is_known():
    data = bodies().drop(columns="bmi").dropna()
    model = gf.Model("y ~ bmi", missing=multiple(derived=BMI))
    result = gf.validate(model, data, resamples=3, jobs=1)
    with pytest.warns(gf.GapfitWarning, match="never missing"):
        blind = result.fitted.predict(data.assign(w=np.nan))
    expected = gf.score(data.y, blind)["RMSE"]
    assert result.without("w").RMSE.item() == pytest.approx(expected, rel=0.1)
    assert expected > 1.3 * result.summary().apparent["RMSE"]


def test_bounds_condition_a_new_patients_draws():
    rng = np.random.default_rng(3)
    x = rng.standard_normal(3000)
    data = pd.DataFrame({"y": x + 0.01 * rng.standard_normal(3000), "x": x})
    fitted = gf.Model("y ~ x", missing=multiple(bounds={"x": (0, None)})).fit(data)
    with pytest.warns(gf.GapfitWarning, match="did not cover"):
        found = fitted.predict({"x": None}, details=True).iloc[0]
    assert found.prediction == pytest.approx(np.sqrt(2 / np.pi), abs=0.04)  # a half-normal's mean
    assert 0 < found.lower < 0.1


@pytest.mark.parametrize("missing", ["multiple", "complete-case", "mean", "pattern", "stacked"])
def test_every_strategy_gives_the_nested_fit(missing):
    data = mothers()
    fitted = gf.Model("y ~ age + parous + preterm + weeks", missing=missing).fit(data)
    terms = [np.ones(len(data)), data.age, data.parous == "yes", data.preterm == "yes"]
    x = np.array([*terms, data.weeks.fillna(0)], float).T
    assert fitted.predict(data).tolist() == pytest.approx(x @ np.linalg.lstsq(x, data.y)[0])
    assert notices(fitted)["not-applicable"].subjects == ("preterm", "weeks")


def test_the_terms_that_a_placeholder_needs_are_added():
    data = mothers()
    model = gf.Model("y ~ age * log(weeks)", only_if={"weeks": "parous == 'yes'"})
    fitted, has = model.fit(data), (data.parous == "yes").to_numpy()
    weeks = np.log(data.weeks).fillna(0)
    x = np.array([has | True, data.age, has, has * data.age, weeks, weeks * data.age], float).T
    assert fitted.predict(data).tolist() == pytest.approx(x @ np.linalg.lstsq(x, data.y)[0])
    assert len(notices(fitted)["condition-added"].subjects) == 2


def test_a_natural_value_needs_no_term():
    data, rule = mothers(), gf.OnlyIf("parous == 'yes'", otherwise="no")
    fitted = gf.Model("y ~ preterm", only_if={"preterm": rule}).fit(data)
    plain = gf.Model("y ~ preterm").fit(data.fillna({"preterm": "no"}))
    assert fitted.coefficients.to_dict() == pytest.approx(plain.coefficients.to_dict())


def test_what_does_not_apply_is_neither_missing_nor_advised(on_births):
    assert on_births.coefficients[["preterm=yes", "weeks"]].tolist() == pytest.approx(
        [2, 1], rel=0.1
    )
    new = pd.DataFrame({"age": 30, "parous": ["no", None, "yes", None], "weeks": np.nan})
    found = on_births.predict(new.assign(preterm=[None, None, "no", "no"]), details=True)
    assert found.missing.tolist() == ["", "parous, preterm, weeks", "weeks", "weeks"]
    assert found.measure_next.tolist() == ["", "parous", "weeks", "weeks"]
    assert found.prediction.tolist() == pytest.approx([3, 3 + 0.6 * 1.6, 4, 4], abs=0.2)
    # The weeks of those who have any vary by 1 given age, whatever stands in for the others'.
    assert found.upper[2] - found.lower[2] == pytest.approx(2 * 1.96, rel=0.15)


def test_a_value_that_does_not_apply_is_ignored_with_a_warning(on_births):
    patient = {"age": 30, "parous": "no", "preterm": None, "weeks": None}
    with pytest.warns(gf.GapfitWarning, match="preterm does not apply"):
        found = on_births.predict(patient | {"preterm": "yes"})
    assert found.item() == on_births.predict(patient).item()


def test_it_can_be_overruled_and_is_never_taken_from_outside_the_formula():
    data = mothers()
    overruled = gf.Model("y ~ parous + weeks", missing="mean", only_if={"weeks": None}).fit(data)
    assert "not-applicable" not in notices(overruled)
    outside = gf.Model("y ~ age + weeks", missing="mean").fit(data)
    assert [column.name for column in outside.columns] == ["age", "weeks"]
    assert "parous == 'yes'" in notices(outside)["condition-outside"].message


def test_patients_outside_a_trial_have_values_that_nobody_measured():
    data = gf.example("pbc").assign(early=np.arange(418) < 312)
    said = notices(gf.Model("dead_4y ~ early + copper", missing="mean").fit(data))
    assert said["not-measured"].subjects == ("copper",)


def test_a_condition_on_a_conditional_column_is_not_met_by_its_placeholder():
    data = mothers()
    data["weeks"] = data.weeks.where(data.preterm == "no")
    rules = {"preterm": "parous == 'yes'", "weeks": "preterm == 'no'"}
    fitted = gf.Model("y ~ parous + preterm + weeks", only_if=rules).fit(data)
    assert "nothing to impute" in fitted.label
    assert "condition-added" not in notices(fitted)  # the first two terms give it


@pytest.mark.parametrize("which", ["on_bmi", "on_births"])
def test_rules_are_saved_and_each_patient_has_one_risk(which, request, tmp_path):
    fitted = request.getfixturevalue(which)
    new = (bodies() if which == "on_bmi" else mothers())[:12].drop(columns="y")
    new = new.mask((np.random.default_rng(4).random(new.shape) < 0.3) & (new.columns != "age"))
    fitted.save(tmp_path / "model.json")
    found = fitted.predict(new, details=True)
    assert gf.load(tmp_path / "model.json").predict(new, details=True).equals(found)
    assert pickle.loads(pickle.dumps(fitted)).predict(new).equals(found.prediction)
    assert [fitted.predict(new[i : i + 1]).item() for i in range(12)] == found.prediction.tolist()


@pytest.mark.parametrize(
    "damage",
    [
        {"column": 99},
        {"column": 1},  # its own condition
        {"otherwise": 7},
        {"condition": {"text": "", "tree": {"kind": "constant", "value": 1.0}, "columns": [0]}},
        {"condition": {"text": "", "tree": {"kind": "variable", "index": 5}, "columns": [0]}},
    ],
)
def test_a_damaged_rule_is_refused(on_births, damage, tmp_path):
    on_births.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["rules"]["only_if"][0] |= damage
    path.write_text(json.dumps(content))
    with pytest.raises(gf.DataError, match="damaged"):
        gf.load(path)


def test_rules_that_cannot_be_followed_are_refused():
    with pytest.raises(gf.SettingError, match="uses the outcome 'y'"):
        gf.Model("y ~ w", only_if={"w": "y > 20"}).fit(bodies())
    with pytest.raises(gf.SettingError, match="Stacking cannot follow derived="):
        gf.StackedImputation(derived=BMI)
    with pytest.raises(gf.DataError, match="did you mean 'weeks'"):
        gf.Model("y ~ weeks", only_if={"week": None}).fit(mothers())
    rule = gf.OnlyIf("parous == 'yes'", otherwise=0)
    with pytest.raises(gf.DataError, match=r"log\(weeks\) is undefined"):
        gf.Model("y ~ log(weeks)", only_if={"weeks": rule}).fit(mothers())


def flagged(rows, rng):
    """The gaps of `a` tell of the outcome. Those of `b` follow z, and tell nothing more."""
    data = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "z"])
    gap = rng.random(rows) < 0.3
    risk = expit(-1 + 0.5 * data.a + 0.5 * data.b + data.z + 1.5 * gap)
    data["y"] = (rng.random(rows) < risk).astype(int)
    return data.assign(a=data.a.mask(gap), b=data.b.mask(rng.random(rows) < expit(data.z - 1)))


def test_only_an_informative_gap_gets_an_indicator(tmp_path):
    data = flagged(2000, np.random.default_rng(5))
    fitted = gf.Model("y ~ a + b + z", missing=multiple(indicators=True)).fit(data)
    assert fitted.coefficients.index.tolist() == ["(Intercept)", "a", "b", "z", "a_missing"]
    assert fitted.coefficients["a_missing"] == pytest.approx(1.5, abs=0.35)
    new = pd.DataFrame({"a": [None, 0], "b": 0, "z": 0})
    found = fitted.predict(new, details=True)
    assert found.risk.tolist() == pytest.approx(expit([0.47, -1]), abs=0.05)
    assert found.lower[0] < found.risk[1] < found.upper[0]  # once measured, it is no gap
    fitted.save(tmp_path / "model.json")
    assert gf.load(tmp_path / "model.json").predict(new, details=True).equals(found)


def test_gaps_that_go_together_share_one_indicator_and_a_few_get_none():
    data = flagged(1000, np.random.default_rng(6))
    data["twin"] = pd.Series(np.random.default_rng(7).random(1000)).mask(data.a.isna())
    data.loc[data.index[data.a.notna()][:2], "twin"] = np.nan
    data.loc[data.z[data.y == 1].nsmallest(8).index, "z"] = np.nan
    fitted = gf.Model("y ~ a + twin + z", missing=multiple(indicators=True)).fit(data)
    assert notices(fitted)["indicators-added"].subjects in (("a_missing",), ("twin_missing",))


def test_an_indicator_never_stands_for_a_site():
    rng = np.random.default_rng(8)
    site = np.arange(600) % 6
    data = pd.DataFrame({"site": site, "y": site + rng.standard_normal(600)})
    data["x"] = pd.Series(rng.standard_normal(600)).mask(rng.random(600) < site / 8)
    for cluster, terms in ((None, 3), ("site", 2)):
        model = gf.Model("y ~ x", missing=multiple(indicators=True), cluster=cluster)
        assert len(model.fit(data).coefficients) == terms


def test_indicators_and_compatible_imputation_give_the_true_coefficients():
    rng = np.random.default_rng(9)
    x, gap = rng.standard_normal(2000), rng.random(2000) < 0.3
    y = x + 0.5 * x**2 + gap + rng.standard_normal(2000)
    data = pd.DataFrame({"y": y, "x": np.where(gap, np.nan, x)})
    found = (
        gf.Model("y ~ x + x^2", missing=gf.MultipleImputation(indicators=True)).fit(data).summary()
    )
    assert found.estimate.tolist() == pytest.approx([0, 1, 0.5, 1], abs=0.17)
    assert found.se.max() < 0.12
