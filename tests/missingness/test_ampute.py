import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import gapfit as gf

DATA = pd.DataFrame(np.random.default_rng(0).standard_normal((20_000, 3)), columns=list("abc"))


@pytest.mark.parametrize(
    ("mechanism", "weights", "slopes"),
    [
        ("MCAR", None, [0, 0, 0]),
        ("MAR", None, [0, 0.5**0.5, 0.5**0.5]),
        ("MAR", {"a": 5, "c": -1}, [0, 0, -1]),
        ("MNAR", None, [1, 0, 0]),
    ],
)
def test_deletion_depends_on_what_the_mechanism_says(mechanism, weights, slopes):
    gappy = gf.ampute(DATA, 0.3, mechanism, patterns=["a"], weights=weights)
    assert gappy.isna().mean().tolist() == pytest.approx([0.3, 0, 0], abs=0.01)
    fit = sm.Logit(gappy.a.isna(), sm.add_constant(DATA)).fit(disp=False)
    assert fit.params[1:].tolist() == pytest.approx(slopes, abs=0.06)


def test_patterns_come_at_their_frequencies():
    gappy = gf.ampute(DATA, 0.4, patterns=[("a", "b"), "c"], frequencies=[3, 1])
    shares = gappy.isna().value_counts(normalize=True).to_dict()
    expected = {(False, False, False): 0.6, (True, True, False): 0.3, (False, False, True): 0.1}
    assert shares == pytest.approx(expected, abs=0.012)
    assert gappy.fillna(DATA).equals(DATA)


@pytest.mark.parametrize(("direction", "sign"), [("tails", 1), ("middle", -1)])
def test_the_tails_or_the_middle_can_be_deleted(direction, sign):
    gappy = gf.ampute(DATA, 0.3, "MNAR", patterns=["a"], direction=direction)
    assert sign * (DATA.a[gappy.a.isna()].std() - 1) > 0.1


def test_integers_and_booleans_keep_their_kind():
    data = pd.DataFrame(
        {"n": np.arange(100) % 7, "flag": np.arange(100) % 2 == 0, "t": ["a", "b"] * 50}
    )
    gappy = gf.ampute(data, 0.9, "MCAR")
    assert gappy.dtypes.tolist() == ["Int64", "boolean", data.t.dtype]
    assert gappy.isna().any().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 30}, "from 0 to 1"),
        ({"patterns": [("a", "b", "c")]}, "a column that it keeps"),
        ({"mechanism": "MNAR", "patterns": ["a"], "weights": {"b": 1}}, "a column that it deletes"),
        ({"frequencies": [1]}, "frequency for each"),
    ],
)
def test_an_impossible_request_gets_its_cause(options, message):
    with pytest.raises(gf.SettingError, match=message):
        gf.ampute(DATA, **options)
