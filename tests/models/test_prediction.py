import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import gapfit as gf
from gapfit.cli import run
from studies import ranges, synthetic
from studies.designs import five_predictors
from tests.support import quietly

FORMULA = "dead_4y ~ age + edema + log(bili) + chol"
PATIENT = {"age": 55, "edema": "none", "bili": 2.5, "chol": None}


@pytest.fixture(scope="module")
def fitted():
    return gf.Model(FORMULA).fit(gf.example("pbc"))


def test_a_dict_a_frame_and_a_file_give_the_same_risk(fitted, tmp_path):
    frame = pd.DataFrame([PATIENT])
    frame.to_csv(tmp_path / "one.csv", index=False)
    typed = {"AGE": "55", "edema": " None", "bili": np.float32(2.5), "chol": pd.NA, "id": [1, 2]}
    risks = {
        fitted.predict(given).item() for given in (PATIENT, typed, frame, tmp_path / "one.csv")
    }
    assert len(risks) == 1


@pytest.mark.parametrize(
    ("patient", "message"),
    [
        ({"age": 55, "edema": "none", "bili": 2.5}, "no column 'chol'"),
        (PATIENT | {"edema": "some"}, "not one of its levels"),
        (PATIENT | {"bili": "5-10"}, "where a number belongs"),
        (PATIENT | {"bili": 0}, r"log\(bili\) is undefined"),
        (PATIENT | {"age": float("inf")}, "holds inf"),
        (PATIENT | {"age": [50, 60]}, "several patients as a frame"),
    ],
)
def test_a_bad_patient_gets_the_cause(fitted, patient, message):
    with pytest.raises(gf.DataError, match=message):
        fitted.predict(patient)


def test_details_say_what_is_missing_and_doubtful_for_each_patient(fitted):
    patients = [PATIENT | {"chol": 300}, PATIENT | {"bili": None}, PATIENT | {"age": 660}]
    told = quietly(fitted.predict, pd.DataFrame(patients), details=True)
    assert told.missing.tolist() == ["", "bili, chol", "chol"]
    assert told.measure_next.tolist() == ["", "bili", "chol"]
    assert told.warning.tolist() == [
        "",
        "bili was never missing at development",
        "check the units of age",
    ]
    assert told.lower[0] == told.risk[0] == told.upper[0]
    assert quietly(fitted.predict, patients[1], details=True).iloc[0].equals(told.iloc[1])


def test_the_range_matches_the_closed_form_for_normal_predictors():
    fitted = gf.Model("y ~ .").fit(five_predictors(20_000, np.random.default_rng(0)))
    beta, patient = fitted.coefficients, {"X1": None, "X2": 0, "X3": None, "X4": 0, "X5": 0}
    told = fitted.predict(patient, details=True, level=0.9).iloc[0]
    spread = np.hypot(beta.X1, beta.X3)
    expected = expit(stats.norm.interval(0.9, beta["(Intercept)"], spread))
    assert [told.lower, told.upper] == pytest.approx(expected.tolist(), abs=0.015)
    assert (told.measure_next, told.narrows_by) == (
        "X1",
        pytest.approx(1 - abs(beta.X3) / spread, abs=0.05),
    )


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
def test_ranges_cover_and_the_advised_measurement_helps_most():
    coverage, advised, at_random = ranges.simulated(ranges.mixed, "multiple", 4).mean()
    assert 0.93 <= coverage <= 0.97
    assert advised < 0.85 * at_random


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
def test_synthetic_rows_predict_like_real_ones_and_give_no_patient_away():
    strategies = {
        f"{r} stacking": gf.StackedImputation(5, reference=r) for r in ("real", "synthetic")
    }
    found = synthetic.assess(synthetic.pbc, 8, strategies).groupby(level=0).mean()
    real, made_up = found.loc["real stacking"], found.loc["synthetic stacking"]
    assert made_up.Brier == pytest.approx(real.Brier, abs=0.005)
    assert made_up["nearer to development"] < 0.56 < 0.99 < real["nearer to development"]


@pytest.fixture
def predict(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gf.example("pbc").to_csv("pbc.csv", index=False)
    assert run(["fit", "pbc.csv", FORMULA, "-o", "model.json"]) == 0
    assert "log(bili)" in capsys.readouterr().out

    def predict(text, *flags):
        (tmp_path / "new.csv").write_text(text, "utf-8")
        return run(["predict", "model.json", "new.csv", *flags]), capsys.readouterr()

    return predict


def test_columns_pass_through_as_typed_and_formulas_stay_text(predict, fitted):
    text = (
        "id;=note;age;edema;bili;chol\n"
        "007;=1+1;55;none;2,50;NA\n"
        "1e5;-2,5;55,0;none;2,5;\n"
        "NA;@Zoë;55;NONE;2,5;.\n"
    )
    status, printed = predict(text)
    header, *rows = csv.reader(io.StringIO(printed.out), delimiter=";")
    assert (status, header) == (0, ["id", "'=note", "age", "edema", "bili", "chol", "risk"])
    assert [row[:2] for row in rows] == [["007", "'=1+1"], ["1e5", "-2,5"], ["NA", "'@Zoë"]]
    assert {row[-1] for row in rows} == {str(fitted.predict(PATIENT).item()).replace(".", ",")}
    first = json.loads(predict(text, "--json", "--details")[1].out)[0]
    assert (first["=note"], first["missing"]) == ("=1+1", "chol")


def test_doubts_are_one_plain_line_on_standard_error(predict):
    status, printed = predict("age,edema,bili,chol\n660,none,2,\n")
    assert (status, printed.err) == (
        0,
        "- 'age' has values far outside the development range; check the units.\n"
        "- Read 1 row and 4 columns: UTF-8, commas.\n",
    )


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("age,edema,bili,chl\n5,none,2,\n", [], "did you mean 'chl'"),
        ("age,edema,bili,chol,risk\n50,none,2,,1\n", [], "already has a column 'risk'"),
        ("age,edema,bili,chol\n50,none,2,\n", ["-o", "new.csv"], "is the input file"),
        ("age,edema,bili,chol\n50,none,2,\n", ["-o", "model.json"], "is the input file"),
    ],
)
def test_the_command_refuses_before_it_writes(predict, text, flags, message):
    status, printed = predict(text, *flags)
    assert (status, printed.out) == (1, "")
    assert message in printed.err


def test_an_absent_column_is_named_beside_those_that_are_there(predict):
    status, printed = predict("age,bili,chol\n60,2,\n")
    assert status == 1
    assert "no column 'edema'; the columns are 'age', 'bili', 'chol'" in printed.err
