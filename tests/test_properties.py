"""For any generated input, the result is finite and valid, or the error is one line of ours."""

import copy
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gapfit as gf
from tests.support import ROOT, STRATEGIES
from tests.trials.support import SMART, smart
from tests.trials.test_imputation import every_key

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")


def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except gf.GapfitError as error:
        assert "\n" not in str(error)  # noqa: PT017
        return None


def table(seed, rows):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "a": rng.standard_normal(rows),
            "b": rng.lognormal(0, 3, rows),
            "c": rng.choice(list("pqr"), rows, p=[0.7, 0.25, 0.05]),
            "d": pd.Categorical(rng.integers(0, 4, rows), ordered=True),
            "n": rng.poisson(0.7, rows),
        }
    )
    data = data.mask(rng.random(data.shape) < 0.6 * rng.random(5))
    return data, {
        "y": rng.random(rows) < rng.uniform(0.1, 0.9),
        "t": rng.exponential(2, rows).round(rng.integers(3)),
    }


@settings(max_examples=300)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(4, 60),
    left=st.sampled_from(["y", "t", "Surv(t, y)"]),
    missing=st.sampled_from(STRATEGIES),
    penalty=st.sampled_from([None, "ridge", "firth", "lasso", "backward"]),
    method=st.sampled_from(["boot_optimism", "boot_simple", ".632+", "cv_optimism", "cv_average"]),
    terms=st.sampled_from([".", "a * c + log(b)", "rcs(a, 3) + rcs(n, 4) + d", "c:d + C(n)", "a"]),
    curve=st.sampled_from([None, "rcs", "lowess"]),
)
def test_any_small_table_validates(seed, rows, left, missing, penalty, method, terms, curve):
    data, outcomes = table(seed, rows)
    data = data.assign(**{name: values for name, values in outcomes.items() if name in left})
    usual = {"y": gf.Logistic, "t": gf.Linear}.get(left, gf.Cox)
    learner = gf.Backward() if penalty == "backward" else attempt(usual, penalty)
    model = gf.Model(
        f"{left} ~ {terms}", missing=missing, learner=learner, horizon=1 if "(" in left else None
    )
    result = attempt(
        gf.validate, model, data, method=method, resamples=3, curve=curve, jobs=1, interval="none"
    )
    if result:
        summary, predictions = result.summary(), result.predictions.dropna()
        assert len(predictions) == result.rows_covered
        assert np.isfinite(predictions).all() if left == "t" else predictions.between(0, 1).all()
        assert not np.isinf(summary.to_numpy(float)).any()
        assert not (summary.loc["Eavg":"ECI", "corrected"] < 0).any()
        assert summary.apparent.notna().sum() > 5


@settings(max_examples=100)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 40),
    method=st.sampled_from([None, "linear", "two-part", "tree"]),
)
def test_any_small_table_is_described_and_imputed(seed, rows, method):
    data = table(seed, rows)[0]
    str(attempt(gf.describe, data))
    if imputations := attempt(gf.impute, data, 2, 2, methods=method):
        frame = imputations[1]
        pd.testing.assert_frame_equal(frame.where(data.notna()), data)
        assert frame.notna().all().equals(data.notna().any())
        assert np.isfinite(frame.select_dtypes("number").fillna(0)).all().all()


WORDS = ["a", "b", "c", "n", "y", "t", ".", "`a`", "1", "0", "2", "0.5", "-1", "'p'", "1e400", "é"]
SIGNS = [
    *"+-*:^/|~,()[]`$%=",
    "**",
    "log(",
    "rcs(",
    "C(",
    "I(",
    "sqrt(",
    "exp(",
    "Surv(",
    "))",
    ", 3)",
    ")",
]
TERMS = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: (
        st.builds(
            "{}({})".format, st.sampled_from(["", "log", "rcs", "C", "I", "exp", "sqrt"]), inner
        )
        | st.builds("{} {} {}".format, inner, st.sampled_from("+-*:^/,"), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(
    left=st.sampled_from(["y", "y", "t", "Surv(t, y)", "log(t)", ""]),
    right=TERMS | st.lists(st.sampled_from(WORDS + SIGNS), max_size=7).map(" ".join),
)
def test_any_formula_fits(left, right):
    data, outcomes = table(1, 80)
    model = gf.Model(f"{left} ~ {right}", missing="mean", horizon=1 if "Surv" in left else None)
    if fitted := attempt(model.fit, data.assign(**outcomes)):
        assert np.isfinite(fitted.predict(data.assign(**outcomes))).all()


@settings(max_examples=200)
@given(content=st.text('ab1.,;"\t\n\r -', max_size=60).map(str.encode) | st.binary(max_size=40))
def test_any_text_file_is_read(content, tmp_path_factory):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(content)
    if (frame := attempt(gf.read, path)) is not None:
        assert len(frame)
        assert frame.columns.is_unique


TRIALS = [
    (every_key(150), tomllib.loads((ROOT / "tests" / "stored" / "v1-design.toml").read_text())),
    (
        smart(80).pipe(
            lambda d: d.mask(np.random.default_rng(0).random(d.shape) < [0.1, 0, 0.2, 0.2, 0.3])
        ),
        SMART,
    ),
]
VALUES = [
    0,
    4,
    -1,
    1.5,
    float("inf"),
    float("nan"),
    True,
    "",
    "x",
    "all",
    "score",
    "age",
    "y",
    "age > 60",
    "x > 0",
    [],
    [0],
    [4, 12],
    ["a"],
    {},
    {"a": 1},
]


@settings(max_examples=300)
@given(number=st.integers(0, 1), data=st.data())
def test_any_change_to_a_design_gives_legal_paths(number, data):
    frame, design = TRIALS[number]
    design = holder = copy.deepcopy(design)
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list)
            and holder[key]
            and data.draw(st.integers(0, 5)) < 5
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from(VALUES))
    if data.draw(st.integers(0, 2)) == 2:
        del holder[key]
    if result := attempt(gf.trial, frame, design, m=2, jobs=1):
        assert not np.isinf(result.summary().to_numpy()).any()
        assert str(result)
        wide = {key: value for key, value in design.items() if key != "visit"}
        assert gf.check_trial(next(result.imputations()), wide).empty
