"""Regression imputation where EM could not list the combinations of missing levels."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.models.strategies import regression

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")


def cohort(rows, categories):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(rows, 1))
    codes = np.digitize(shared + rng.normal(size=(rows, categories)), [-1, 0, 1])
    data = pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("g")
    data["x"] = shared[:, 0] + rng.normal(size=rows) / 2
    y = data["x"] + rng.normal(size=rows)
    return data.mask(rng.random(data.shape) < 0.3).assign(y=y), data["x"]


def test_millions_of_combinations_are_fitted_saved_and_filled_well(tmp_path):
    data, x = cohort(1500, 12)
    fitted = gf.Model("y ~ .", missing="regression").fit(data)
    assert "regression-from-chains" in {notice.code for notice in fitted.notices}
    assert fitted.coefficients["x"] == pytest.approx(1, abs=0.2)
    predicted, gaps = fitted.predict(data), data["x"].isna()
    assert np.corrcoef(predicted[gaps], x[gaps])[0, 1] > 0.75
    fitted.save(tmp_path / "model.json")
    assert gf.load(tmp_path / "model.json").predict(data).tolist() == predicted.tolist()


def test_chains_give_the_predictions_that_em_would(monkeypatch):
    data, _ = cohort(2000, 3)
    model = gf.Model("y ~ .", missing="regression")
    by_em = model.fit(data).predict(data)
    monkeypatch.setattr(regression, "WORTH_LISTING", 0)
    differences = model.fit(data).predict(data) - by_em
    assert 0 < differences.std() < 0.1 * by_em.std()
