"""What is read from the refits, against the same quantities from refitting by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import brier_score_loss, roc_auc_score

import gapfit as gf
from tests.support import REFERENCE

MODEL = gf.Model("y ~ X1 + X2 + X3 + X4 + X5")
GIVEN = pd.read_csv(REFERENCE / "five_resamples.csv").drop(columns="fold")
DATA = pd.read_csv(REFERENCE / "five_complete.csv")


@pytest.fixture(scope="module")
def by_hand():
    """The apparent risks, and those of each bootstrap model."""
    samples = [DATA, *(DATA.iloc[rows] for _, rows in GIVEN.items())]
    own, *others = (smf.logit(MODEL.formula, s).fit(disp=0).predict(DATA) for s in samples)
    return own, others


@pytest.fixture(scope="module")
def result():
    return gf.validate(MODEL, DATA, resamples=GIVEN, scores=["Brier_scaled", "R2", "O/E"])


def corrected(score, by_hand, among=DATA.y > -1):
    own, others = by_hand
    optimism = [
        score(DATA.y[rows[among[rows].to_numpy()]], risks[rows[among[rows].to_numpy()]])
        - score(DATA.y[among], risks[among])
        for (_, rows), risks in zip(GIVEN.items(), others, strict=True)
    ]
    return score(DATA.y[among], own[among]) - np.mean(optimism)


def test_optional_scores(result):
    fit, apparent = smf.logit(MODEL.formula, DATA).fit(disp=0), result.summary().apparent
    nagelkerke = (1 - np.exp(-fit.llr / 800)) / (1 - np.exp(fit.llnull / 400))
    scaled = 1 - apparent.Brier / (DATA.y.mean() * (1 - DATA.y.mean()))
    assert apparent[["R2", "Brier_scaled", "O/E"]].tolist() == pytest.approx(
        [nagelkerke, scaled, 1]
    )


def test_net_benefit_is_corrected_like_any_score(result, by_hand):
    def benefit(y, risk):
        return np.mean((risk >= 0.2) * np.where(y, 1, -0.25))

    row = result.decision_curve([0.2]).iloc[0]
    assert row.corrected == pytest.approx(corrected(benefit, by_hand))
    assert row.treat_all == pytest.approx(benefit(DATA.y, np.ones(800)))
    assert row.lower < row.corrected < row.upper
    with pytest.raises(gf.SettingError, match=r"10% as 0\.1"):
        result.decision_curve([10])


def test_the_roc_curves_area_is_c(result):
    curve, c = result.roc(), result.summary().loc["C"]
    for column in ("apparent", "corrected"):
        assert np.trapezoid(curve[column], curve.index) == pytest.approx(c[column], abs=0.002)


def test_the_corrected_calibration_curve_is_the_one_that_eavg_measures(result):
    curve = result.calibration()
    observed = np.interp(result.predictions, curve.index, curve.corrected)
    eavg = result.summary().corrected.Eavg
    assert np.abs(observed - result.predictions).mean() == pytest.approx(eavg, abs=1e-4)
    assert (curve.lower <= curve.corrected).all()
    assert (curve.corrected <= curve.upper).all()


def test_stability_is_that_of_the_bootstrap_models(result, by_hand):
    own, others = by_hand[0].to_numpy(), np.array(by_hand[1])
    stability = result.stability(0.3)
    assert stability.mape == pytest.approx(np.abs(others - own).mean())
    assert stability.patients.upper.tolist() == pytest.approx(np.quantile(others, 0.975, axis=0))
    crossed = ((others >= 0.3) != (own >= 0.3)).mean(axis=0)
    assert stability.patients.reclassified.tolist() == pytest.approx(crossed)
    assert stability.calibration.shape[1] == stability.net_benefit.shape[1] - 1 == 20


@pytest.mark.parametrize("method", ["cv_average", ".632"])
def test_stability_does_not_depend_on_the_method(method, result):
    other = gf.validate(MODEL, DATA, method=method, resamples=40).stability()
    assert other.mape == pytest.approx(result.stability().mape, rel=0.2)


def test_groups_are_corrected_on_their_own_rows(result, by_hand):
    table, top = result.by_group("x4"), DATA.X4.quantile(0.75, "lower") < DATA.X4
    assert table.rows.tolist() == pytest.approx([200] * 4, abs=2)  # the cuts are rounded
    assert table.C.iloc[-1] == pytest.approx(corrected(roc_auc_score, by_hand, top))
    assert table.Brier.iloc[-1] == pytest.approx(corrected(brier_score_loss, by_hand, top))
    assert table.small.equals(table.events.astype(int) < 50)


def test_patterns_account_for_everyone_and_tiny_groups_are_not_scored(pbc):
    result = gf.validate(gf.Model("dead_4y ~ bili + chol + copper"), pbc, resamples=10)
    table = result.by_pattern()
    assert table.rows.to_dict() == {
        "complete": 240,
        "without chol, copper": 76,
        "without chol": 27,
        "other patterns": 2,
    }
    assert table.loc["other patterns"].drop(["rows", "small"]).isna().all()
    assert result.by_group("ascites").rows["(missing)"] == pbc.ascites.isna().sum()


def test_doing_without_a_predictor_costs_what_leaving_it_out_does(result):
    table = result.without(["X1", "X5"])
    smaller = gf.validate(gf.Model("y ~ . - X1"), DATA, resamples=GIVEN).summary().corrected
    assert table.C["X1"] == pytest.approx(smaller.C, abs=0.005)
    assert table.C_change_upper["X1"] < -0.02 < table.C_change_lower["X5"]
    complete = gf.validate(gf.Model("y ~ .", missing="complete-case"), DATA, resamples=2)
    with pytest.raises(gf.SettingError, match="nobody without 'X1'"):
        complete.without("X1")


def test_sample_sizes_are_the_published_ones(result):
    # The example in the documentation of pmsampsize.
    size = gf.sample_size(24, 0.174, r_squared=0.288)
    assert (list(size.criteria.values()), size.needed) == ([623, 662, 221], 662)
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.2
    data = pd.DataFrame({"y": y.astype(int), "x": y + rng.standard_normal(y.size)})
    cox_snell = 1 - np.exp(-smf.logit("y ~ x", data).fit(disp=0).llr / y.size)
    from_c = gf.sample_size(5, 0.2, c=roc_auc_score(y, data.x))
    assert from_c.r_squared == pytest.approx(cox_snell, abs=0.002)
    assert (result.sample_size().enough, result.sample_size().events_per_parameter) == (True, 53)
