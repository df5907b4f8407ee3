import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gapfit as gf
from studies import intervals
from tests.support import REFERENCE

MODEL = gf.Model("y ~ .")
GIVEN = pd.read_csv(REFERENCE / "five_resamples.csv").drop(columns="fold")


def limits(result, score, level=0.95):
    return result.summary(level).loc[score, ["lower", "upper"]].tolist()


@pytest.mark.parametrize("score", ["C", "Brier", "Slope"])
def test_harrells_limits_follow_his_formula(score, five_complete):
    result = gf.validate(MODEL, five_complete, resamples=60, interval="harrell")
    each, corrected = result.per_resample()[score], result.summary().corrected[score]
    x = each["training"] - 1.25 * each["original"]
    top, bottom = (
        np.sqrt((side**2).sum() / (len(side) - 1))
        for side in ((x - x.mean())[x > x.mean()], (x - x.mean())[x < x.mean()])
    )
    z = stats.norm.ppf(0.95)
    assert limits(result, score, 0.9) == pytest.approx(
        [corrected - z * top, corrected + z * bottom]
    )


def test_shifted_limits_are_percentiles_less_optimism_and_skip_the_line(five_complete):
    result = gf.validate(MODEL, five_complete, resamples=GIVEN, interval="shifted", scores="O/E")
    summary, training = result.summary(), result.per_resample().loc["training", "C"]
    expected = training.quantile([0.025, 0.975]) - summary.optimism["C"]
    assert limits(result, "C") == pytest.approx(expected.tolist())
    assert summary.dropna(subset="lower").index.tolist() == ["C", "Brier"]
    assert result.calibration().lower.notna().all()


def test_held_out_limits_match_the_closed_form_for_a_mean(five_complete):
    result = gf.validate(MODEL, five_complete, folds=10, repeats=1)
    errors = (five_complete.y - result.predictions) ** 2
    assert result.interval == "held-out"
    assert np.ptp(limits(result, "Brier")) == pytest.approx(2 * 1.96 * stats.sem(errors), rel=0.15)


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_two_stage_limits_are_as_wide_as_the_cheap_ones_for_any_jobs(method, five_complete):
    options = {"method": method, "resamples": 5}
    one, two = (
        gf.validate(MODEL, five_complete, interval="two-stage", outer=100, jobs=jobs, **options)
        for jobs in (1, 2)
    )
    cheap = gf.validate(MODEL, five_complete, **options)
    assert one.summary().equals(two.summary())
    assert limits(one, "C") == pytest.approx(limits(cheap, "C"), abs=0.012)
    assert np.isnan(limits(one, "Slope")).all()


def test_copies_of_a_patient_do_not_narrow_a_clustered_interval(five_complete):
    data = five_complete[:300].reset_index(names="who")
    once = gf.validate(gf.Model("y ~ . - who"), data, repeats=1)
    thrice = gf.validate(MODEL, pd.concat([data] * 3), cluster="who", repeats=1)
    assert np.ptp(limits(thrice, "C")) == pytest.approx(np.ptp(limits(once, "C")), rel=0.2)


@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_default_intervals_cover():
    held = intervals.coverage(300, 25, resamples=50, new_rows=5000)
    for kind in ("held-out, boot_optimism", "held-out, cv_average"):
        assert held.loc[kind, ["C", "Brier", "Slope"]].to_numpy().mean() > 0.88


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": "harrell", "method": "cv_average"}, "needs method='boot_optimism'"),
        ({"interval": "held-out", "method": "none"}, "no interval"),
        ({"interval": "wald"}, "choose from 'held-out'"),
        ({"scores": ["AUC"]}, "any of 'Brier_scaled', 'R2', 'O/E'"),
    ],
)
def test_a_bad_option_gets_its_cause(options, message, five):
    with pytest.raises(gf.SettingError, match=message):
        gf.validate(MODEL, five, **options)
