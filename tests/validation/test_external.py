import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import logit

import gapfit as gf
from gapfit.cli import run
from studies.designs import five_predictors
from tests.support import quietly


@pytest.fixture(scope="module")
def fitted():
    return gf.Model("y ~ .").fit(five_predictors(800, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def other():
    """Sicker by X4, with more gaps in X1, and a third of the events unrecorded."""
    rng = np.random.default_rng(1)
    data = five_predictors(6000, rng).query("X4 > 0")
    chance = rng.random((2, len(data)))
    return data.assign(y=data.y * (chance[0] > 1 / 3), X1=data.X1.mask(chance[1] < 0.5))


def test_scores_are_those_of_the_unchanged_model(fitted, other):
    result = gf.evaluate(fitted, other.rename(columns={"y": "died"}), outcome="died")
    summary, risks = result.summary(), fitted.predict(other)
    assert summary.estimate.tolist() == gf.score(other.y, risks).tolist()
    line = sm.Logit(other.y, sm.add_constant(logit(risks))).fit(disp=0).conf_int()
    assert summary.loc["Slope", ["lower", "upper"]].tolist() == pytest.approx(
        line.iloc[1].tolist(), abs=0.025
    )
    assert summary.upper.CITL < 0


def test_case_mix_shows_what_changed(fitted, other):
    result = gf.evaluate(fitted, other)
    shifts = result.case_mix()["shift"]
    assert shifts[shifts.abs() > 0.25].index.tolist() == [("X1", "missing"), ("X4", "median")]
    then = five_predictors(800, np.random.default_rng(0)).X4
    low, median, high = fitted._coverage.profiles[3].quartiles  # rounded, for sharing
    assert [low, median, high] == pytest.approx(then.quantile([0.25, 0.5, 0.75]), abs=0.01)
    spread = (high - low) / (2 * stats.norm.ppf(0.75))
    assert shifts["X4", "median"] == pytest.approx((other.X4.median() - median) / spread, 1e-3)
    assert "X1 missing 2" in str(result)


@pytest.mark.parametrize("slope", [True, False])
def test_recalibration_calibrates_and_survives_saving(slope, fitted, other, tmp_path):
    updated = gf.evaluate(fitted, other).recalibrate(slope)
    updated.save(tmp_path / "new.json")
    loaded = gf.load(tmp_path / "new.json")
    before, after = (gf.score(other.y, model.predict(other)) for model in (fitted, loaded))
    expected = [0, 1 if slope else before.Slope, before.C]
    assert after[["CITL", "Slope", "C"]].tolist() == pytest.approx(expected, abs=1e-6)
    complete = other.dropna()
    by_hand = sm.add_constant(complete.drop(columns="y")).to_numpy() @ loaded.coefficients
    assert logit(loaded.predict(complete)).tolist() == pytest.approx(by_hand)
    again = gf.evaluate(loaded, other).recalibrate(slope)
    assert again.recalibration == pytest.approx(loaded.recalibration, abs=1e-6)


def test_a_useless_model_is_not_turned_upside_down(fitted, other):
    with pytest.raises(gf.DataError, match="no better than chance"):
        gf.evaluate(fitted, other, event=0).recalibrate()


def test_complete_cases_keep_their_gaps_after_recalibration(five):
    fitted = gf.Model("y ~ .", missing="complete-case").fit(five[:400])
    updated = gf.evaluate(fitted, five[400:]).recalibrate()
    assert quietly(updated.predict, five).isna().equals(five.isna().any(axis=1))


def test_the_command_writes_a_report_and_a_new_model(fitted, other, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fitted.save("model.json")
    other.to_csv("other.csv", index=False)
    flags = "--report r.html --recalibrate new.json --without X2 --group X4 --json"
    assert run(["evaluate", "model.json", "other.csv", *flags.split()]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["without"]["X2"]["C"] < printed["scores"]["C"]["estimate"] - 0.03
    assert gf.load("new.json").recalibration[1] == pytest.approx(
        printed["scores"]["Slope"]["estimate"]
    )
    assert "Case mix" in (tmp_path / "r.html").read_text("utf-8")
    assert run(["evaluate", "model.json", "other.csv", "--recalibrate", "model.json"]) == 1
