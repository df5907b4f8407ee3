"""Columns that do not apply, their look-alikes, and the sources of a known derived value."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.support import notices

ROWS = 300


def skipped(name="smoker", levels=("no", "yes"), blank=("x",)):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.choice(levels, ROWS), "age": rng.normal(50, 10, ROWS)})
    for column in blank:
        gaps = (data[name] == levels[0]) | (rng.random(ROWS) < 0.1)
        data[column] = pd.Series(rng.normal(10, 2, ROWS)).mask(gaps)
    return data


def completed(data, **settings):
    imputations = gf.impute(data, 1, 1, jobs=1, **settings)
    return imputations[0], notices(imputations)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("smoker", ("no", "yes")),
        ("smoking_status", ("never", "former", "current")),
        ("sex", ("f", "m")),
        ("previous births", (0, 1, 2, 3, 4)),
    ],
)
def test_a_column_that_is_blank_for_one_level_stays_so(name, levels):
    data = skipped(name, levels)
    frame, said = completed(data)
    assert frame.x.isna().equals(data[name] == levels[0])
    assert said["not-applicable"].subjects == ("x",)
    assert completed(data, only_if={"x": None})[0].x.notna().all()


@pytest.mark.parametrize(
    "data",
    [
        skipped("site", (1, 2)),
        skipped("inTrial", ("no", "yes")),
        skipped("died", (0, 1)),
        skipped("drug", ("placebo", "active")),
        skipped("place", ("Leeds", "York", "Hull")),
        skipped(blank=("x", "copper", "albumin")),
    ],
)
def test_a_value_that_was_not_measured_is_imputed_with_a_notice(data):
    frame, said = completed(data)
    assert frame.x.notna().all()
    assert "x" in said["not-measured"].subjects


def test_an_analysis_keeps_those_rows_only_if_it_has_the_condition():
    data = skipped().assign(y=np.random.default_rng(4).standard_normal(ROWS))
    data = data[data.x.notna() | (data.smoker == "no")]
    imputations, smokes = gf.impute(data, 2, 1, jobs=1), data.smoker == "yes"

    def slope(rows, *terms):
        x = np.array([np.ones(len(data)), data.age, *terms, data.x.fillna(0)], float).T
        return np.linalg.lstsq(x[rows], data.y[rows])[0][[1, -1]]

    for formula, expected in [
        ("y ~ age + smoker + x", slope(data.age.notna(), smokes)),
        ("y ~ age + x", slope(smokes)),
    ]:
        found = imputations.analyse(formula).summary().estimate[["age", "x"]]
        assert found.tolist() == pytest.approx(expected)
    with pytest.raises(gf.FormulaError, match="needs a twin"):
        imputations.analyse("y ~ smoker + age * x")


def test_a_property_of_whole_clusters_is_no_condition():
    data = skipped("teaching")
    data["place"] = data.teaching + (np.arange(ROWS) % 3).astype(str)
    assert completed(data.drop(columns="place"))[0].x.isna().any()
    assert completed(data, cluster="place")[0].x.notna().all()


def test_a_rare_level_may_be_all_blank_by_chance():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"rare": np.arange(ROWS) >= 10, "x": rng.standard_normal(ROWS)})
    data["x"] = data.x.where(data.rare & (rng.random(ROWS) < 0.55))
    assert completed(data)[0].x.notna().all()


def test_a_censored_value_is_no_blank():
    data = skipped()
    data["x"] = data.x.astype(object).mask(data.smoker == "no", "<5")
    assert (completed(data)[0].x[data.smoker == "no"] < 5).all()


def test_one_stray_value_is_not_taken_for_the_value_elsewhere():
    data = skipped()
    data.loc[(data.smoker == "no").idxmax(), "x"] = 7
    frame, said = completed(data, only_if={"x": "smoker == 'yes'"})
    assert frame.x[data.smoker == "no"].count() == 1
    assert "value-not-applicable" in said


@pytest.mark.parametrize("order", [["w", "h", "bmi"], ["bmi", "h", "w"]])
def test_a_source_is_drawn_given_the_derived_value(order):
    rng = np.random.default_rng(2)
    h, bmi = rng.normal(170, 9, 1500), rng.normal(27, 4, 1500)
    data = pd.DataFrame({"w": bmi * (h / 100) ** 2, "h": h, "bmi": bmi})[order]
    data.loc[:599, ["h", "w"]] = np.nan
    for frame in gf.impute(data, 4, 3, derived={"bmi": "w / (h / 100)^2"}, jobs=1):
        assert frame.h[:600].std() == pytest.approx(9, abs=1.2)
        assert abs(frame.h[:600].corr(frame.bmi[:600])) < 0.16
        assert frame.bmi.tolist() == pytest.approx(frame.w / (frame.h / 100) ** 2)


@pytest.mark.parametrize("kind", ["counts", "flags"])
def test_the_parts_of_a_known_total_add_up_within_their_bounds(kind):
    rng = np.random.default_rng(3)
    counts = rng.poisson(rng.gamma(2, 0.5, (600, 1)) * [5, 3, 2])
    truth = pd.DataFrame(counts if kind == "counts" else (counts > 2) * 1, columns=[*"abc"])
    data = truth.mask(np.tile(np.arange(600)[:, None] < 200, 3)).assign(n=truth.sum(axis=1))
    bounds = dict.fromkeys("abc", (0, None)) if kind == "counts" else {}
    vouched = gf.read(data, na={name: [] for name in data})
    frame = completed(vouched, derived={"n": "a + b + c"}, bounds=bounds)[0][[*"abc"]]
    assert (frame >= 0).all(axis=None)
    assert (frame.sum(axis=1) == data.n).all()
    assert frame[:200].mean().tolist() == pytest.approx(truth[:200].mean().tolist(), rel=0.2)


def test_a_known_value_binds_the_sources_of_its_sources():
    air = gf.example("airquality")
    air["high"] = (air.Ozone / air.Wind > 4).where(air.Ozone.notna(), air.Temp > 80).astype(int)
    frame = completed(air, derived={"r": "Ozone / Wind", "high": "r > 4"})[0]
    assert ((frame.r > 4) == frame.high).all()


def test_bounds_on_a_derived_column_bind_its_sources():
    air = gf.example("airquality")
    frame = completed(air, derived={"r": "Ozone / Wind"}, bounds={"r": (None, 3)})[0]
    assert (frame.r[air.Ozone.isna()] <= 3).all()
