"""Validation and its reports take what they say of a score from the score's own record."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import gapfit as gf
from gapfit.models.families.continuous import scores
from gapfit.scoring.scorer import Scorer

FORMULA = "albumin ~ age + log(bili) + protime"


@pytest.fixture
def led_by_an_error(monkeypatch):
    """A family whose first score is better when lower, and which has no sample size."""
    sentences = {"RMSE": "The error is {}."}
    core = [each._replace(sentence=sentences.get(each.name, "")) for each in scores._CORE]
    monkeypatch.setattr(scores, "_CORE", core)
    monkeypatch.setattr(scores.ContinuousScorer, "headline", ("RMSE", "CITL", "Slope"))
    monkeypatch.setattr(scores.ContinuousScorer, "sample_size", Scorer.sample_size)


def text_of(result, folder):
    result.report(folder / "report.html")
    return (folder / "report.html").read_text()


def test_a_report_opens_with_the_familys_sentences(led_by_an_error, tmp_path):
    result = gf.validate(gf.Model(FORMULA, missing="mean"), gf.example("pbc"), resamples=5)
    text = text_of(result, tmp_path)
    assert f"The error is {result.summary().corrected['RMSE']:.2f} (" in text
    assert "R-squared, the share" not in text
    assert "Enough data?" not in text
    with pytest.raises(gf.SettingError, match="no criteria"):
        result.sample_size()


def test_the_model_with_the_lower_error_is_ahead(led_by_an_error, tmp_path):
    formulas = {"weak": "albumin ~ age", "strong": FORMULA + " + edema"}
    models = {name: gf.Model(formula, missing="mean") for name, formula in formulas.items()}
    text = text_of(gf.compare(models, gf.example("pbc"), resamples=20), tmp_path)
    assert "strong has the lowest RMSE" in text
    assert "It is clearly ahead of weak" in text


@pytest.mark.parametrize(("depth", "flattered"), [(None, True), (1, False)])
def test_too_low_an_error_is_flattery(led_by_an_error, depth, flattered):
    model = gf.Model(FORMULA, missing="mean", learner=DecisionTreeRegressor(max_depth=depth))
    result = gf.validate(model, gf.example("pbc"), method="boot_optimism", resamples=10)
    assert any("its corrected RMSE" in str(notice) for notice in result.notices) == flattered


def test_rows_that_repeat_a_patient_are_not_counted_as_patients(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"patient_id": np.arange(15).repeat(6), "x": rng.normal(size=90)})
    data["y"] = data.x + rng.normal(size=90)
    result = gf.validate(gf.Model("y ~ x"), data, method="none")
    assert ">Rows</th>" in text_of(result, tmp_path)
    # Quartiles need four times the rows of five patients, which here are 30.
    assert list(result.by_group("x").index) == ["any value"]
