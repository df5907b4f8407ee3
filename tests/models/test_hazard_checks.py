"""The check of proportional hazards."""

import json

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from gapfit.notices import Log
from gapfit.report.hazards import hazard_sections
from tests.models.test_strata import BOTH, IN_R, PBC, fit
from tests.support import notices

FAILS = "hazards-not-proportional"


def drifting(rows, early, late, rng):
    """The log hazard ratio of x changes at time 0.5, and that of z does not."""
    x, z = rng.normal(size=(2, rows))
    first, second = (rng.exponential(size=rows) / np.exp(b * x + 0.5 * z) for b in (early, late))
    time = np.where(first < 0.5, first, 0.5 + second)
    return pd.DataFrame({"time": time.clip(max=2), "event": time < 2, "x": x, "z": z})


@pytest.mark.parametrize("name", IN_R["models"])
def test_the_tests_are_those_of_survival(name):
    table = fit(IN_R["models"][name]["formula"]).check_hazards()
    np.testing.assert_allclose(table[["chisq", "df", "p"]], IN_R["models"][name]["zph"], atol=1e-6)


def test_a_periods_effect_is_the_mean_of_survivals_scaled_residuals():
    periods = fit(IN_R["models"]["entry"]["formula"]).check_hazards(by_period=True)
    times, residuals = map(np.array, IN_R["scaled_schoenfeld"].values())
    for term, own in zip(["age", "edema", "log(bili)"], residuals.T, strict=True):
        period = periods.loc[term].end.to_numpy()[:-1].searchsorted(times)
        assert np.bincount(period).min() >= 10
        means = pd.Series(own).groupby(period).mean()
        assert periods.loc[term].effect.tolist() == pytest.approx(means.tolist(), abs=1e-6)


def test_a_clear_failure_is_named_even_with_gaps():
    data = drifting(1000, 1, 0, rng := np.random.default_rng(0))
    data["z"] = data.z.mask(rng.random(1000) < 0.3)
    fitted = fit("Surv(time, event) ~ x + z", data, 1, missing=gf.MultipleImputation(5))
    assert notices(fitted)[FAILS].subjects == ("x",)
    periods = fitted.check_hazards(by_period=True).loc["x"]
    assert periods.lower.iloc[0] > periods.overall.iloc[0] > periods.upper.iloc[-1]


def test_a_slight_drift_in_a_large_cohort_gets_no_notice():
    fitted = fit(
        "Surv(time, event) ~ x + z", drifting(40_000, 0.55, 0.45, np.random.default_rng(1)), 1
    )
    assert fitted.check_hazards().p["x"] < 1e-6
    assert 1.05 < fitted.check_hazards().change["x"] < 1.25
    assert FAILS not in notices(fitted)


def test_imputations_that_disagree_widen_the_test():
    rng = np.random.default_rng(2)
    data = drifting(600, 0.8, 0.2, rng)
    data["z"] = data.z.mask(rng.random(600) < 0.6)
    table = fit("Surv(time, event) ~ x + z", data, 1).check_hazards()
    # The change is from the mean score and its variance within imputations.
    unwidened = np.log(table.change["z"]) ** 2 * data.event.sum() / 12
    assert table.chisq["z"] < 0.8 * unwidened


def test_a_penalised_model_has_the_check_of_its_terms():
    expected = fit(BOTH).check_hazards()
    pd.testing.assert_frame_equal(fit(BOTH, learner=gf.Cox("lasso", 8)).check_hazards(), expected)


def test_each_cause_has_its_own_check_and_baseline():
    data = PBC.assign(status=np.where(PBC.event == 1, 1, 2 * PBC.died))
    right = "age + log(bili) + strata(site)"
    fitted = fit(f"Surv(entry, time, status) ~ {right}", data, event=1)
    alone = fit(f"Surv(entry, time, status == 2) ~ {right}", data)
    expected = alone.check_hazards().rename(index="[status=2] {}".format)
    pd.testing.assert_frame_equal(fitted.check_hazards()[3:], expected)
    assert fitted.baseline.loc[8, "status=2"].tolist() == pytest.approx(
        alone.baseline.loc[8].tolist()
    )


def test_resamples_and_submodels_with_gaps_are_not_checked():
    model = gf.Model("Surv(time, event) ~ age + log(bili) + chol", horizon=8, missing="pattern")
    fitted = model.fit(PBC)
    complete = fit(model.formula, missing="complete-case")
    pd.testing.assert_frame_equal(fitted.check_hazards(), complete.check_hazards())
    assert fitted._fit.submodel((False, False, True), True).equation.predictor.hazard_check is None
    development = gf.Model(BOTH, horizon=8).develop(PBC, None, Log())
    refit = development.fit(np.arange(418), np.random.default_rng(0), Log())
    assert refit.equation.predictor.hazard_check is None


def test_a_term_that_cannot_drift_has_no_test(tmp_path):
    fitted = fit("Surv(time, event) ~ age + site + strata(site)")
    fitted.save(tmp_path / "model.json")
    assert gf.load(tmp_path / "model.json").check_hazards().p.isna().tolist() == [
        False,
        True,
        False,
    ]
    once = fit("Surv(time, event) ~ age", PBC.assign(time=8))
    assert once.check_hazards().p.isna().all()
    assert len(gf.plot_hazards(once).axes) == 1


def test_other_models_have_none():
    with pytest.raises(gf.SettingError, match="no test of proportional hazards"):
        fit("died ~ age", horizon=None).check_hazards()


def test_the_command_prints_it_and_the_file_keeps_it(tmp_path, capsys):
    PBC.to_csv(data := tmp_path / "pbc.csv", index=False)
    command = ["fit", str(data), BOTH, "--horizon", "8", "-o", str(tmp_path / "model.json")]
    assert run(command) == 0
    assert "Proportional hazards" in capsys.readouterr().out
    assert run([*command, "--json"]) == 0
    printed, fitted = json.loads(capsys.readouterr().out)["proportional_hazards"], fit(BOTH)
    assert printed["(overall)"]["p"] == pytest.approx(fitted.check_hazards().p["(overall)"])
    loaded = gf.load(tmp_path / "model.json")
    for by_period in (False, True):
        tables = (each.check_hazards(by_period=by_period) for each in (loaded, fitted))
        pd.testing.assert_frame_equal(*tables)


def test_a_report_withholds_periods_with_too_few_events():
    (section,) = hazard_sections(fit("Surv(time, event) ~ age"), min_cell=40)
    assert section.blocks == ["The check is withheld, since it may rest on fewer than 40 patients."]
