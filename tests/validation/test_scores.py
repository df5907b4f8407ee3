import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

import gapfit as gf
from tests.support import REFERENCE, notices, quietly, reference

EXPECTED = reference("scores")
CASES = dict(list(pd.read_csv(REFERENCE / "scores_input.csv").groupby("case")))


@pytest.mark.parametrize("case", EXPECTED)
def test_scores_match_r(case):
    scores, expected = gf.score(CASES[case].y, CASES[case].p), EXPECTED[case]
    for name in ("C", "Brier", "Intercept", "Slope", "CITL"):
        assert scores[name] == pytest.approx(expected[name], abs=1e-6)
    # Past 2,000 distinct risks, mgcv builds its basis on a sample of them.
    tolerance = 1e-3 if case == "large" else 1e-4
    assert scores["Eavg":"ECI"].to_dict() == pytest.approx(expected["gam_tp"], abs=tolerance)


@pytest.mark.parametrize(("curve", "name_in_r"), [("rcs", "rcs5"), ("lowess", "lowess")])
@pytest.mark.parametrize("case", EXPECTED)
def test_other_curves_match_r(case, curve, name_in_r):
    scores = gf.score(CASES[case].y, CASES[case].p, curve=curve)
    assert scores["Eavg":"ECI"].to_dict() == pytest.approx(EXPECTED[case][name_in_r], abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1)), max_size=50),
    st.sampled_from(["gam", "rcs", "lowess"]),
)
def test_any_risks_are_all_scored(pairs, curve):
    y, risk = zip(*pairs, (0, 0.5), (1, 0.5), strict=True)
    scores = quietly(gf.score, y, risk, curve=curve)
    assert scores["C"] == pytest.approx(roc_auc_score(y, risk))
    assert scores["Brier"] == pytest.approx(brier_score_loss(y, risk))
    assert np.isfinite(scores.drop(["Intercept", "Slope"])).all()


def test_two_distinct_risks_are_compared_with_their_event_rates():
    with pytest.warns(gf.GapfitWarning):
        scores = gf.score([0, 0, 0, 1, 1, 1, 1, 0, 0, 1], [0] * 5 + [1] * 5)
    assert scores["Eavg"] == pytest.approx(0.4)
    assert {"few-risks", "certain-risks"} <= set(notices(scores))


def test_one_risk_for_all_has_no_slope():
    scores = quietly(gf.score, [0, 0, 0, 1], [0.5] * 4)
    assert scores[["C", "CITL", "Emax"]].tolist() == pytest.approx([0.5, np.log(1 / 3), 0.25])
    assert scores[["Intercept", "Slope"]].isna().all()


def test_rows_without_a_risk_are_left_out_aloud():
    case = CASES["small"]
    with pytest.warns(gf.GapfitWarning, match="Left out 2 rows"):
        scores = gf.score([*case.y, 1, None], [*case.p, None, 0.5])
    assert scores.equals(gf.score(case.y, case.p))


def test_users_can_add_scores():
    case = CASES["small"]
    scores = gf.score(case.y, case.p, scores={"O/E": lambda y, risk: y.sum() / risk.sum()})
    assert scores["O/E"] == pytest.approx(case.y.sum() / case.p.sum())


@pytest.mark.parametrize(
    ("y", "risk", "message"),
    [
        ([0, 1], [0.5], "2 rows and risk has 1"),
        ([0, 1], [0.5, 1.5], "1.5 in row 2"),
        ([1, 1], [0.2, 0.5], "only 1"),
        ([0, 1], np.ones((2, 2)), "shape"),
        (pd.Series([0, 1]), pd.Series([0.9, 0.1], [1, 0]), "different orders"),
    ],
)
def test_bad_input_gets_its_cause(y, risk, message):
    with pytest.raises(gf.DataError, match=message):
        gf.score(y, risk)
