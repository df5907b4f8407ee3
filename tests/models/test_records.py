"""The parts that predict are the records of the file."""

import json

import numpy as np
import pytest

import gapfit as gf
from gapfit.models.file.codec import schema
from gapfit.user_code import checked_predictions
from tests.support import STRATEGIES, quietly

SYNTHETIC = gf.StackedImputation(2, 2, draws=4, reference="synthetic")


def strategy(name):
    return SYNTHETIC if name == "stacked" else name


def reloaded(fitted, tmp_path):
    fitted.save(tmp_path / "model.json", min_cell=1)
    return gf.load(tmp_path / "model.json")


@pytest.mark.parametrize("name", STRATEGIES)
def test_several_horizons_are_each_what_it_gives_alone(name, tmp_path):
    data = gf.example("pbc")
    formula = "Surv(days, died) ~ age + log(bili) + ascites + chol"
    fitted = gf.Model(formula, missing=strategy(name), horizon=1461).fit(data)
    patients = data[280:340]
    for model in (fitted, reloaded(fitted, tmp_path)):
        together = quietly(model.predict, patients, horizon=[365, 1826])
        assert together.columns.tolist() == [365, 1826]
        assert (together[365] < together[1826]).sum() > 20
        for horizon in together:
            assert together[horizon].equals(quietly(fitted.predict, patients, horizon=horizon))


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_model_of_categories_alone_keeps_its_draws(name, pbc, tmp_path):
    """Its joint model has matrices with no rows, whose widths JSON does not hold."""
    fitted = gf.Model("dead_4y ~ ascites + edema", missing=strategy(name)).fit(pbc)
    ours, theirs = (
        quietly(model.predict, pbc[-40:], details=True)
        for model in (reloaded(fitted, tmp_path), fitted)
    )
    assert ours.equals(theirs)


def lengthened(holder):
    """Each list of numbers or of rows in turn, with one more item."""
    for key, value in holder.items():
        if isinstance(value, dict):
            yield from lengthened(value)
        elif isinstance(value, list) and value:
            value.append(value[-1])
            yield key
            value.pop()


@pytest.mark.parametrize("name", ["multiple", "stacked", "indicator", "regression", "em"])
def test_every_array_of_the_wrong_length_is_refused(name, tmp_path):
    formula = "Surv(days, died) ~ age + ascites + log(chol)"
    model = gf.Model(formula, missing=strategy(name), horizon=1461)
    model.fit(gf.example("pbc")).save(path := tmp_path / "model.json")
    content, accepted = json.loads(path.read_text()), set()
    for part in ("strategy", "unknowns", "development"):
        for key in lengthened(content[part]):
            path.write_text(json.dumps(content))
            try:
                gf.load(path)
                accepted.add(key)
            except gf.DataError:
                pass
    # There may be any number of imputations, and a repeat in a set of columns changes no shape.
    assert accepted <= {"estimates", "logged", "bounded"}
    assert "bounded" not in accepted or name == "em"


def test_submodels_and_single_imputations_save_no_standard_errors(pbc, tmp_path):
    for name in ("pattern", "mean", "em"):
        gf.Model("dead_4y ~ age + chol", missing=name).fit(pbc).save(tmp_path / "model.json")
        assert "estimates" not in (tmp_path / "model.json").read_text()


def test_the_schema_describes_every_record_and_every_array():
    definitions = schema()["$defs"]
    for name, definition in definitions.items():
        assert definition["description"], name
        for key, field in definition.get("properties", {}).items():
            assert field.get("type") != "array" or {"items", "prefixItems"} & set(field), key


def test_a_users_predictions_are_held_to_the_outcomes_bounds():
    assert checked_predictions("It", [0, 7], 2, (0, np.inf)).tolist() == [0, 7]
    with pytest.raises(gf.UserCodeError, match=r"returned -1\.0; return a number from 0"):
        checked_predictions("It", [-1, 7], 2, (0, np.inf))


@pytest.mark.parametrize("name", STRATEGIES)
def test_an_offset_keeps_its_coefficient_of_one_and_gets_no_error(name, pbc, tmp_path):
    formula = "dead_4y ~ age + offset(log(bili)) + chol"
    fitted = gf.Model(formula, missing=strategy(name)).fit(pbc)
    loaded = reloaded(fitted, tmp_path)
    assert quietly(loaded.predict, pbc).equals(quietly(fitted.predict, pbc))
    for model in (fitted, loaded):
        assert np.all(model.coefficients["offset(log(bili))"] == 1)
        assert model._fit.parameters() == fitted._fit.parameters()
        if name in ("multiple", "stacked", "complete-case"):
            assert model.summary().index.tolist() == ["(Intercept)", "age", "chol"]
            assert model.pooled.origins == fitted.pooled.origins


def test_whatever_is_saved_can_be_loaded(pbc, tmp_path):
    many = gf.Model("dead_4y ~ age + chol", missing=gf.MultipleImputation(2, draws=20_000)).fit(pbc)
    assert reloaded(many, tmp_path).predict(pbc[:20]).equals(many.predict(pbc[:20]))
    endless = gf.StackedImputation(2, 20, draws=100_000, reference="synthetic")
    with pytest.raises(gf.SettingError, match="use fewer"):
        gf.Model("dead_4y ~ age + chol", missing=endless).fit(pbc).save(tmp_path / "endless.json")
