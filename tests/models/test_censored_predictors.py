"""Whatever meets a censored value either keeps it within its limit, or refuses it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.cli import run

EXACT = gf.example("pbc").dropna(subset="dead_4y")[["dead_4y", "age", "bili", "chol"]]
EXACT = EXACT.reset_index(drop=True)
BELOW = EXACT["bili"] < 0.9
CENSORED = EXACT.assign(bili=EXACT["bili"].astype(object).mask(BELOW, "<0.9"))
FORMULA = "dead_4y ~ age + log(bili) + chol"
REFUSAL = "'bili' holds '<0.9', a censored value, which would be taken for a gap by"
PATIENT = {"age": 50, "bili": "<0.9", "chol": 300}


def model(missing):
    learner = DecisionTreeClassifier(max_depth=1) if missing == "native" else None
    return gf.Model(FORMULA, missing=missing, learner=learner)


@pytest.mark.parametrize(
    "missing", ["mean", "indicator", "pattern", "available-case", "regression", "em", "native"]
)
def test_strategies_that_know_only_gaps_refuse(missing):
    with pytest.raises(gf.DataError, match=REFUSAL):
        model(missing).fit(CENSORED)
    fitted = model(missing).fit(EXACT)
    with pytest.raises(gf.DataError, match=REFUSAL):
        fitted.predict(PATIENT)


@pytest.mark.parametrize(
    "use",
    [
        gf.em,
        gf.pairwise,
        gf.ampute,
        lambda data: gf.fill(data, "mean"),
        lambda data: gf.fill(data, "complete-case"),
        lambda data: gf.Imputer().fit(data),
        lambda data: gf.Imputer("mean").fit(EXACT).transform(data),
        lambda data: gf.evaluate(model("mean").fit(EXACT), data),
        lambda data: gf.validate(model("pattern"), data),
    ],
)
def test_so_do_other_uses(use):
    with pytest.raises(gf.DataError, match=REFUSAL):
        use(CENSORED)


@pytest.mark.parametrize(
    "use",
    [
        lambda data: gf.Model("bili ~ age").fit(data),
        lambda data: gf.Model("Surv(bili, dead_4y) ~ age", horizon=5).fit(data),
        lambda data: gf.score(data["bili"], data["age"]),
        lambda data: gf.score(data["age"], data["bili"]),
    ],
)
def test_an_outcome_a_time_or_a_prediction_must_be_exact(use):
    with pytest.raises(gf.DataError, match="a censored value, where an exact number belongs"):
        use(CENSORED)


def test_complete_cases_leave_censored_rows_out_and_say_so():
    fitted = model("complete-case").fit(CENSORED)
    assert np.allclose(fitted.coefficients, model("complete-case").fit(EXACT[~BELOW]).coefficients)
    assert {"censored", "rows-not-covered"} <= {notice.code for notice in fitted.notices}


def test_the_transformer_gives_the_expected_value_within_the_limit():
    filled = gf.Imputer("multiple").fit_transform(CENSORED)[BELOW, 2]
    assert ((filled > 0) & (filled < 0.9)).all()


@pytest.mark.parametrize("data", [CENSORED, EXACT])
def test_a_saved_model_scores_a_censored_patient_without_a_flag(data, tmp_path):
    fitted = model("multiple").fit(data)
    assert fitted.coefficients["log(bili)"] == pytest.approx(1.7, abs=0.2)
    fitted.save(saved := tmp_path / "model.json")
    with warnings.catch_warnings(action="error"):
        told = gf.load(saved).predict(PATIENT, details=True).iloc[0]
    low, high = (fitted.predict(PATIENT | {"bili": bili}).item() for bili in (0.3, 0.9))
    assert low < told["risk"] < told["upper"] <= high
    assert told["warning"] == told["missing"] == told["measure_next"] == ""
    (new := tmp_path / "new.csv").write_text("age;bili;chol\n50;<0,9;300\n")
    run(["predict", str(saved), str(new), "-o", str(scored := tmp_path / "scored.csv")])
    assert gf.read(scored)["risk"].item() == pytest.approx(told["risk"], rel=1e-4)
    with pytest.warns(gf.GapfitWarning, match="far outside"):
        far = fitted.predict(PATIENT | {"bili": ">500"}, details=True)
    assert far["warning"].item() == "check the units of bili"


def test_the_command_writes_numbers_under_the_original_limits(tmp_path):
    CENSORED.to_csv(given := tmp_path / "cohort.csv", index=False)
    for name in ("long.csv", "long.parquet"):
        run(["impute", str(given), "-m", "2", "--iterations", "1", "-o", str(tmp_path / name)])
    typed = pd.read_csv(given, dtype=str)["bili"].to_numpy()
    original, *completed = (
        pd.read_csv(tmp_path / "long.csv", dtype=str)["bili"].to_numpy().reshape(3, -1)
    )
    assert original.tolist() == typed.tolist()
    assert completed[0][~BELOW].tolist() == typed[~BELOW].tolist()
    assert (np.array(completed, float)[:, BELOW] < 0.9).all()
    numbers = pd.read_parquet(tmp_path / "long.parquet")["bili"].to_numpy().reshape(3, -1)
    assert np.isnan(numbers[0, BELOW]).all()
    assert np.allclose(numbers[1:], np.array(completed, float))


def test_a_description_counts_censored_values_apart_and_bounds_their_quartile(tmp_path):
    description = gf.describe(CENSORED.assign(age=[">80", "Unknown", *EXACT["age"][2:]]))
    counts = description.columns.loc[["age", "bili"], ["missing", "censored"]]
    assert counts.to_numpy().tolist() == [[1, 1], [0, BELOW.sum()]]
    assert description.odd_cells == {"age": ["Unknown"]}
    assert "bili" not in description.patterns
    profile = {column.name: groups for column, groups in description.profiles}["bili"]["All"]
    assert profile.signs == ("<=", "=", "=")
    assert profile.quartiles == (0.9, *EXACT["bili"].quantile([0.5, 0.75]))
    description.report(report := tmp_path / "gaps.html")
    page = report.read_text()
    assert "(≤0.9 to " in page
    assert "fewer than 5 in age" in page
    assert "Read 1 value" not in page


def test_a_trial_refuses_a_censored_variable():
    data, design = gf.simulate_trial(100)
    data["age"] = data["age"].astype(object).mask(data["age"] > 50, ">50")
    with pytest.raises(gf.DataError, match="'age' holds '>50', a censored value"):
        gf.trial(data, design)
