"""Imputing for, and pooling, a Cox model with competing events."""

import numpy as np
import pytest

import gapfit as gf
from tests.models.test_competing_risks import competing_cohort
from tests.support import notices


def test_imputing_for_an_analysis_allows_for_every_cause():
    data = competing_cohort(3000, np.random.default_rng(1))
    data["status"] = data.status.map({0: "well", 1: "relapse", 2: "dead"})
    formula = "Surv(time, status) ~ x + z"
    imputations = gf.impute(data, 4, analysis=formula, event="relapse", censored="well")
    pooled = imputations.analyse(formula)
    assert pooled.terms == ("x", "z")
    assert "cause-specific" in notices(pooled)["analysis"].message
    assert pooled.summary().estimate.tolist() == pytest.approx([0, 0.5], abs=0.13)
    of_death = imputations.analyse(formula, event="dead", reimpute=False)
    assert of_death.summary().estimate.x == pytest.approx(1.2, abs=0.1)
