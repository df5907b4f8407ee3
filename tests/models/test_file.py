import json
import pickle
import re

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.models.file import format as stored
from gapfit.models.file.codec import schema
from studies.designs import five_predictors, pure_noise
from tests.support import PBC_FORMULA, ROOT, STRATEGIES, notices, quietly

STORED = ROOT / "tests" / "stored"
SCHEMA = json.loads((ROOT / "docs" / "model-file.schema.json").read_text())
RECIPES = {name: {"missing": name} for name in STRATEGIES} | {
    "stacked": {"missing": gf.StackedImputation(3, methods={"chol": "linear"})},
    "synthetic": {"missing": gf.StackedImputation(3, reference="synthetic", auxiliary=["copper"])},
    "noise": {"missing": gf.RegressionImputation(noise=True)},
    "own formula": {"missing": gf.PatternSubmodels(formulas={"chol": "rcs(age, 4) * edema"})},
    "vote": {"missing": gf.MultipleImputation(3, average="vote")},
    "ridge": {"learner": gf.Logistic("ridge")},
    "lasso": {"learner": gf.Logistic("lasso")},
    "firth": {"learner": gf.Logistic("firth")},
    "backward": {"learner": gf.Backward()},
}


def new_patients():
    data = gf.example("pbc")[:60]
    return data.mask(np.random.default_rng(0).random(data.shape) < 0.2)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_loaded_model_predicts_exactly_what_the_validated_one_did(recipe, pbc, tmp_path):
    model = gf.Model(PBC_FORMULA, types={"stage": "ordered"}, **RECIPES[recipe])
    fitted, path = gf.validate(model, pbc, method="none").fitted, tmp_path / "model.json"
    # Some of the cohort's patterns are rare, or have a rare level among their own rows.
    min_cell = 1 if recipe in ("pattern", "own formula") else 5
    fitted.save(path, allow_patient_rows=recipe == "stacked", min_cell=min_cell)
    jsonschema.validate(json.loads(first := path.read_text()), SCHEMA)
    loaded = gf.load(path)
    ours, theirs = (
        quietly(each.predict, new_patients(), details=True) for each in (loaded, fitted)
    )
    assert ours.equals(theirs)
    assert loaded.coefficients.equals(fitted.coefficients)
    assert repr(loaded) == repr(fitted)
    loaded.save(path, allow_patient_rows=True, min_cell=min_cell)
    assert path.read_text() == first


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("v*.json")))
def test_files_of_every_version_still_predict_the_same(name):
    expected = pd.read_csv(STORED / "predictions.csv")
    risks = quietly(gf.load(STORED / f"{name}.json").predict, expected)
    assert risks.tolist() == pytest.approx(expected[name].tolist(), abs=1e-12, nan_ok=True)


def test_the_published_schema_is_the_formats():
    assert json.loads(json.dumps(schema())) == SCHEMA


@pytest.mark.parametrize("recipe", [*(s for s in STRATEGIES if s != "stacked"), "synthetic"])
def test_a_file_holds_no_patient_and_does_not_grow_with_them(recipe, tmp_path):
    missing = gf.StackedImputation(2, reference="synthetic") if recipe == "synthetic" else recipe
    counts = []
    for rows in (500, 20_000):
        data = five_predictors(rows, np.random.default_rng(0)).assign(
            id=np.arange(rows) + 7_654_000
        )
        gf.Model("y ~ .", missing=missing).fit(data).save(tmp_path / "model.json")
        numbers = re.findall(
            r"-?\d+(?:\.\d+)?(?:e-?\d+)?|null", (tmp_path / "model.json").read_text()
        )
        counts.append(len(numbers))
        found = data.drop(columns="y").isin({float(n) for n in numbers if n != "null"})
        assert not found.to_numpy().any()
    assert counts[1] <= 1.01 * counts[0]


def test_real_rows_are_refused_unless_asked_for(five, tmp_path):
    with pytest.raises(gf.SettingError, match=r"patient data.*allow_patient_rows"):
        gf.Model("y ~ .", missing=gf.StackedImputation(2)).fit(five).save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_with_many_predictors_a_file_says_which_patterns_it_cannot_serve(tmp_path):
    data = pure_noise(300, 13, 2, np.random.default_rng(0))
    fitted = gf.Model("y ~ .", missing="pattern").fit(data)
    with pytest.warns(gf.GapfitWarning, match="7 or more gaps"):
        fitted.save(tmp_path / "model.json")
    new = data[:2].copy()
    new.iloc[0, 3:6] = new.iloc[1, :12] = np.nan
    risks = quietly(gf.load(tmp_path / "model.json").predict, new)
    assert risks[0] == quietly(fitted.predict, new)[0]
    assert np.isnan(risks[1])
    assert "pattern-not-stored" in notices(risks)


def predict_rank(_, rows):
    return rows.X4.rank(pct=True)


@pytest.mark.parametrize(
    "model",
    [
        gf.Model("y ~ .", missing="mean", learner=DecisionTreeClassifier(max_depth=2)),
        gf.Model("y ~ .", missing="native", learner=DecisionTreeClassifier(max_depth=2)),
        gf.CustomModel(outcome="y", fit=len, predict=predict_rank),
    ],
)
def test_code_is_not_portable_but_pickles(model, five, tmp_path):
    fitted = model.fit(five)
    with pytest.raises(gf.SettingError, match=r"no code.*pickle"):
        fitted.save(tmp_path / "model.json")
    assert pickle.loads(pickle.dumps(fitted)).predict(five).equals(fitted.predict(five))


def test_saving_replaces_only_a_model_file_and_only_whole(five, tmp_path, monkeypatch):
    fitted, path = gf.Model("y ~ X4").fit(five), tmp_path / "model.json"
    five.to_json(tmp_path / "data.json")
    with pytest.raises(gf.SettingError, match="is no model file"):
        fitted.save(tmp_path / "data.json")
    fitted.save(path)
    before = path.read_bytes()

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.replace", full_disk)
    with pytest.raises(gf.DataError, match="No space left"):
        gf.Model("y ~ X5").fit(five).save(path)
    assert path.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged.*truncated"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"a": 1}', "does not name the format"),
        (lambda text: text.replace('"version":1', '"version":3,"new":0'), "version 3.*upgrade"),
        (lambda text: text.replace('"coefficients":[', '"coefficients":[1,'), "wrong shape"),
        (lambda text: text.replace('"log"', '"__import__"'), "__import__"),
        (lambda text: pickle.dumps(text).decode("latin-1"), "damaged"),
    ],
)
def test_a_bad_file_gets_its_cause(damage, message, tmp_path):
    (path := tmp_path / "bad.json").write_text(
        damage((STORED / "v1-multiple.json").read_text()), "utf-8"
    )
    with pytest.raises(gf.DataError, match=message):
        gf.load(path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as stream:
        stream.truncate(stored.MOST_BYTES + 1)
    with pytest.raises(gf.DataError, match="over 256 MB"):
        gf.load(tmp_path / "big.json")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("v*.json")))
@settings(max_examples=60)
@given(data=st.data())
def test_any_change_to_a_file_gives_predictions_or_one_of_our_errors(name, tmp_path_factory, data):
    content = holder = json.loads((STORED / f"{name}.json").read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not (
            isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 7))
        ):
            break
        holder = holder[key]
    holder[key] = data.draw(
        st.sampled_from([None, -1, 0, 1, 3, 1e300, "x", [], [[]], [0], {}, True])
    )
    if data.draw(st.integers(0, 3)) == 3:
        del holder[key]
    (path := tmp_path_factory.getbasetemp() / "changed.json").write_text(json.dumps(content))
    try:
        risks = quietly(gf.load(path).predict, pd.read_csv(STORED / "predictions.csv"))
    except gf.GapfitError:
        return
    assert np.isfinite(risks.dropna()).all()
