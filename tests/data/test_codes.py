"""Codes for a gap: declared, undeclared, and remembered."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from gapfit.data.codes import likely_codes

PBC = gf.example("pbc")
CODED = PBC.fillna({"copper": 999})
FORMULA = "dead_4y ~ age + log(bili) + copper"
BOTH_WAYS = r"na=\{'copper': \[999\]\} \(--na copper=999\).*na=\{'copper': \[\]\} \(--na copper=\)"
RNG = np.random.default_rng(0)


@pytest.fixture
def coded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CODED.to_csv("coded.csv", index=False)
    return "coded.csv"


@pytest.mark.parametrize(
    "work",
    [
        lambda data: gf.Model(FORMULA).fit(data),
        lambda data: gf.Model("copper ~ age").fit(data),
        lambda data: gf.Model("Surv(copper, died) ~ age", horizon=100).fit(data),
        lambda data: gf.validate(gf.Model("dead_4y ~ ."), data),
        lambda data: gf.impute(data),
        lambda data: gf.fill(data, "mean"),
        lambda data: gf.em(data),
        lambda data: gf.pairwise(data),
        lambda data: gf.Imputer().fit(data),
    ],
)
def test_whatever_models_an_undeclared_code_stops_and_gives_both_options(work):
    with pytest.raises(gf.DataError, match=BOTH_WAYS):
        work(CODED)


def test_a_column_that_is_not_modelled_stops_nothing():
    pd.testing.assert_series_equal(
        gf.Model("dead_4y ~ age").fit(CODED).coefficients,
        gf.Model("dead_4y ~ age").fit(PBC).coefficients,
    )


@pytest.mark.parametrize("na", [{"copper": [999]}, {"Copper": "999"}, [-9, {"copper": 999.0}]])
def test_each_option_settles_it_for_a_file_or_a_frame(coded, na):
    right = gf.Model(FORMULA).fit(PBC).coefficients
    for source in (coded, CODED):
        data = gf.read(source, na=na)
        assert "code 999: 108 in 'copper'" in data.attrs["read"]
        pd.testing.assert_series_equal(gf.Model(FORMULA).fit(data).coefficients, right)
        kept = gf.read(source, na={"copper": []}).dropna(subset="dead_4y")
        assert gf.Model(FORMULA).fit(kept).coefficients["copper"] < right["copper"] / 5
    assert CODED.copper.max() == 999


def test_declaring_one_code_does_not_excuse_another():
    data = gf.read(CODED.assign(copper=CODED.copper.mask(PBC.id < 9, -99)), na={"copper": [999]})
    with pytest.raises(gf.DataError, match="holds -99 in"):
        gf.Model(FORMULA).fit(data)


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (RNG.integers(0, 2, 300), [9]),
        (RNG.integers(1, 6, 300), [8, 9]),
        (RNG.integers(1, 6, 300), [-1]),
        (RNG.normal(0, 3, 300), [-99]),
        (RNG.normal(27, 4, 300).round(1), [99.9]),
        (RNG.normal(60, 12, 300).round(), [997, 998, 999]),
        (RNG.normal(60, 12, 300).round(), [-9, -8]),
        (RNG.lognormal(7, 1, 300).round(), [999]),  # heaped among the real values
    ],
)
def test_codes_are_found_whatever_the_column(real, codes):
    assert likely_codes(np.append(real, np.repeat(codes, 12)).astype(np.float32)) == codes
    assert likely_codes(real.astype(float)) == []


@pytest.mark.parametrize(
    "real",
    [
        pytest.param(np.minimum(RNG.normal(98, 2, 500).round(), 99), id="saturation"),
        pytest.param(RNG.choice([98, 99], 50), id="two saturations"),
        pytest.param(RNG.choice([-1, 1], 50), id="contrast"),
        pytest.param(RNG.integers(-1, 2, 50), id="worse, same or better"),
        pytest.param(RNG.integers(-9, 10, 500), id="change"),
        pytest.param(np.repeat([0, 1, 2, 3, 4, 5, 9], [90, 60, 30, 9, 4, 1, 1]), id="parity"),
        pytest.param(np.repeat([0, 1, 2, 3, 4, 5, 8], [891, 319, 42, 20, 22, 6, 9]), id="siblings"),
        pytest.param(np.arange(1, 1000), id="days"),
    ],
)
def test_real_values_pass(real):
    assert likely_codes(real.astype(float)) == []


def test_a_bare_code_among_ordinary_values_is_ambiguous(coded):
    assert PBC.days.eq(999).sum() == 1
    with pytest.raises(gf.DataError, match=r"999 lies among.*'days'.*--na days=999.*--na days=\)"):
        gf.read(coded, na=999)
    kept = gf.read(coded, na=[999, {"days": [], "alk_phos": []}])
    pd.testing.assert_frame_equal(kept, PBC)
    both = gf.read(coded, na=[999, {"days": [999], "alk_phos": []}])
    assert "1 in 'days', 108 in 'copper'" in both.attrs["read"]


def test_a_bare_code_spares_a_patient_of_that_number():
    data = gf.read(pd.DataFrame({"id": range(2000), "x": [1, 2, 3, 999] * 500}), na=999)
    assert data.isna().sum().tolist() == [0, 500]


def test_a_model_remembers_its_codes():
    fitted = gf.Model(FORMULA).fit(gf.read(CODED, na={"copper": [999, "not done"]}))
    right = fitted.predict(PBC)
    pd.testing.assert_series_equal(fitted.predict(CODED), right)
    last = PBC.iloc[-1].to_dict()
    assert fitted.predict(last | {"copper": "Not done"}).item() == right.iloc[-1]


def test_the_model_file_remembers_codes_labels_and_the_outcomes_codes(coded):
    CODED.fillna({"dead_4y": 9}).to_csv(coded, index=False)
    fitted = gf.Model(FORMULA).fit(gf.read(coded, na={"copper": [999], "dead_4y": [9]}))
    fitted.save("model.json")
    assert run(["predict", "model.json", coded, "-o", "risks.csv"]) == 0
    np.testing.assert_array_equal(gf.read("risks.csv").risk, fitted.predict(PBC))
    loaded = gf.load("model.json")
    assert [c.declared for c in loaded.columns] == [c.declared for c in fitted.columns]
    pd.testing.assert_frame_equal(
        gf.evaluate(loaded, coded).summary(), gf.evaluate(fitted, PBC).summary()
    )


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
@pytest.mark.parametrize("columns", [["copper"], ["copper", "chol"]])
def test_a_patient_with_nothing_measured_gets_a_line(coded, columns):
    PBC[columns].to_csv("new.csv", index=False)
    fitted = gf.Model(f"dead_4y ~ {' + '.join(columns)}").fit(PBC)
    fitted.save("model.json")
    assert run(["predict", "model.json", "new.csv", "-o", "risks.csv"]) == 0
    np.testing.assert_array_equal(gf.read("risks.csv").risk, fitted.predict(PBC))
    np.testing.assert_array_equal(fitted.predict("new.csv"), fitted.predict(PBC))


@pytest.mark.parametrize("code", [-99, -1, 9999])
def test_a_new_patients_likely_code_is_an_error(code):
    fitted, patient = gf.Model(FORMULA).fit(PBC), {"age": 50, "bili": 1, "copper": code}
    with pytest.raises(gf.DataError, match=rf"'copper' holds {code} in row 1.*--na copper={code}"):
        fitted.predict(patient)
    as_gap = gf.read(pd.DataFrame([patient]), na={"copper": [code]})
    assert fitted.predict(as_gap).item() == fitted.predict(patient | {"copper": None}).item()


def test_another_cohort_is_checked_as_a_whole():
    fitted = gf.Model("dead_4y ~ age + albumin").fit(PBC)
    with pytest.raises(gf.DataError, match="--na albumin=9"):
        gf.evaluate(fitted, PBC.assign(albumin=PBC.albumin.mask(PBC.id % 7 == 0, 9)))


def test_a_patient_of_99_is_old_and_no_code():
    fitted = gf.Model(FORMULA).fit(PBC)
    with pytest.warns(gf.GapfitWarning, match="age"):
        assert 0 < fitted.predict({"age": 99, "bili": 1, "copper": 50}).item() < 1


@pytest.mark.parametrize("value", [{"value": 50}, [50, 60], {50}])
def test_a_patient_has_one_value_for_each_column(value):
    with pytest.raises(gf.DataError, match="'age' has several values"):
        gf.Model(FORMULA).fit(PBC).predict({"age": value, "bili": 1, "copper": 50})


@pytest.mark.parametrize("long", [False, True])
def test_a_trial_stops_at_a_code_and_is_right_once_it_is_declared(long):
    rng = np.random.default_rng(1)
    wide = pd.DataFrame({"id": range(80), "arm": ["a", "b"] * 40})
    wide = wide.assign(y_0=rng.normal(10, 3, 80), y_1=rng.normal(10, 3, 80))
    wide.loc[:9, "y_1"] = np.nan
    design = {
        "variables": {"y": {"visits": [0, 1]}},
        "stages": [{"treatment": "arm", "options": ["a", "b"]}],
        "outcome": {"value": "y_1"},
    }
    data, column = wide, "y_1"
    if long:
        data, column = pd.wide_to_long(wide, "y", "id", "visit", "_").reset_index(), "y"
        design |= {"id": "id", "visit": "visit"}
    with pytest.raises(gf.DataError, match=f"--na {column}=999"):
        gf.trial(data.fillna(999), design, m=3)
    declared = gf.trial(gf.read(data.fillna(999), na={column: [999]}), design, m=3)
    pd.testing.assert_frame_equal(declared.summary(), gf.trial(data, design, m=3).summary())
    kept = gf.trial(gf.read(data.fillna(999), na={column: []}), design, m=3)
    assert kept.summary()["mean"].min() > 100


def test_the_commands_take_codes_for_each_column(coded, capsys):
    fit = ["fit", coded, FORMULA, "-o", "model.json"]
    assert run(fit) == 1
    assert "--na copper=999" in capsys.readouterr().err
    assert run([*fit, "--na", "copper=999", "--na", "-99"]) == 0
    said = capsys.readouterr().err
    assert "code 999: 108 in 'copper'" in said
    assert "code -99: none" in said
    assert run([*fit, "--na", "copper="]) == 0


def test_describe_lists_text_among_numbers():
    data = PBC.astype({"bili": object, "age": object})
    data.loc[[3, 5], "bili"], data.loc[7, "age"] = "low", "Unknown"
    description = gf.describe(data)
    assert description.odd_cells == {"age": ["Unknown"], "bili": ["low"]}
    assert description.columns.loc["bili", ["type", "missing"]].tolist() == ["continuous", 2]
    assert "'low'" in str(description)
