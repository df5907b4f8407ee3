"""Calibration at a horizon, and the Cox kernel that it rests on."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import gapfit as gf
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.regression import fit_finite
from gapfit.models.families.survival.scores import SurvivalScorer
from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions

AT_HORIZON = ["Slope", "O/E", "Eavg", "E50", "E90", "Emax", "ECI", "AUC", "Brier", "C_Uno"]


def fading_effect(rows, rng):
    """The log hazard ratio is 1.5 until time 1, and then 0."""
    x = rng.normal(size=rows)
    early = rng.exponential(size=rows) / (0.1 * np.exp(1.5 * x))
    time = np.where(early < 1, early, 1 + rng.exponential(3, rows))
    censored = rng.exponential(10, rows)
    y = pd.DataFrame({"time": np.minimum(time, censored), "event": (time <= censored).astype(int)})
    return y, x


def test_the_slope_is_that_of_the_hazards_before_the_horizon():
    y, x = fading_effect(20_000, np.random.default_rng(0))
    too_flat = -np.expm1(-0.1 * np.exp(0.75 * x))
    assert gf.score(y, too_flat, horizon=1).Slope == pytest.approx(2, abs=0.1)
    true = -np.expm1(-0.1 * np.exp(1.5 * x))
    assert gf.score(y, true, horizon=1).Eavg < 3 * np.sqrt(true.mean() / x.size)


def test_nothing_after_the_horizon_changes_a_score_at_it():
    y, x = fading_effect(500, np.random.default_rng(1))
    risks, stopped = -np.expm1(-0.1 * np.exp(x)), y.assign(event=y.event * (y.time <= 1))
    whole, early = (gf.score(each, risks, horizon=1)[AT_HORIZON] for each in (y, stopped))
    assert whole.tolist() == pytest.approx(early.tolist())


@pytest.mark.parametrize("distinct_times", [1, 4, 1000])
def test_ties_in_any_order_give_efrons_fit(distinct_times):
    rng = np.random.default_rng(2)
    times = np.sort(rng.integers(1, 1 + distinct_times, 120))[::-1].astype(float)
    x, offsets = rng.normal(size=(1, 4, 120)), rng.normal(size=(1, 120))
    events = rng.binomial(1, 0.6, 120).astype(float)
    theirs = PHReg(times, x[0, 1:].T, events, offset=offsets[0], ties="efron").fit()
    beta, roots, *_ = fit_finite(x, offsets, times, events)
    root = np.tril(roots[0, 1:, 1:])
    np.testing.assert_allclose(beta[0, 1:], theirs.params, atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(root @ root.T), theirs.cov_params(), atol=1e-6)


def test_counts_are_copies_of_rows_and_may_be_fractions():
    rng = np.random.default_rng(3)
    frame, x = fading_effect(300, rng)
    outcome, y, _ = SurvivalOutcome("time", "event", None, (1.0,)).read(frame.round(1))
    risks, counts = -np.expm1(-0.1 * np.exp(x.round(1))), rng.poisson(1, x.size)
    scorer = SurvivalScorer(outcome, None, None)

    def scores(y, risks, counts):
        return scorer.score(Predictions.of(y, risks), counts.astype(float), Log()).values

    copied = scores(y.repeat(counts), risks.repeat(counts), np.ones(counts.sum()))
    assert scores(y, risks, counts) == pytest.approx(copied)
    nudged = counts * rng.uniform(1 - 1e-6, 1 + 1e-6, x.size)
    assert scores(y, risks, nudged)[:7] == pytest.approx(copied[:7], abs=1e-5)
    # Efron's correction for ties is all that depends on the counts' scale.
    scaled = scores(y, risks, 1.37 * counts)
    assert scaled[[0, 1, 2, 3, 4, 6]] == pytest.approx(copied[[0, 1, 2, 3, 4, 6]])
    assert scaled[5] == pytest.approx(copied[5], abs=0.02)
