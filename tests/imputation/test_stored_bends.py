import json

import numpy as np
import pytest
from msgspec.structs import astuple
from scipy.special import expit

import gapfit as gf
from gapfit.data.limits import beyond_limit
from gapfit.data.schema import Column
from gapfit.imputation.stored import fit_stored
from studies import bent_predictors, ranges

pytestmark = pytest.mark.filterwarnings("ignore:.*past the development range")

NUMBER = Column("number", "continuous")
BINARY = Column("binary", "binary", (0, 1))
GAP = np.nan


def stored(columns, values, observed=None, groups=None, fewest_rows=5):
    values = np.array(values, float)
    groups = np.arange(values.shape[1]) if groups is None else groups
    return fit_stored(columns, values[:, None], 256, observed, fewest_rows, groups)


def draws_for(imputer, *patient):
    return imputer.complete(np.array(patient, float)[:, None].copy())[:, 0]


def u_shape(rows):
    z, noise = np.random.default_rng(0).standard_normal((2, rows))
    return np.array([z * z + 0.5 * noise, z])


@pytest.fixture(scope="module")
def fitted():
    data = bent_predictors.cohort("product", 1000, np.random.default_rng(0))
    return gf.Model("y ~ x + z + w + v", missing=gf.MultipleImputation(m=5)).fit(data)


@pytest.fixture(scope="module")
def patients():
    return bent_predictors.cohort("product", 40, np.random.default_rng(1))


@pytest.mark.parametrize(
    "relation", ["U", "V", "product", "category times number", "category in a U"]
)
def test_c_is_near_the_best_possible_whichever_column_is_lacking(relation):
    scores = bent_predictors.against_best(relation, 3, 3000)
    assert (scores.groupby("lacking")["C"].mean() > -0.01).all()


def test_a_u_is_learned_from_observed_values_and_not_from_their_diluted_copies():
    values = u_shape(4000)
    observed, diluted = values.copy(), values.copy()
    observed[0, :2400] = GAP
    diluted[0, :2400] = values[0, 2399::-1]
    imputer = stored([NUMBER] * 2, diluted, observed)
    means = [draws_for(imputer, GAP, z)[0].mean() for z in (-1.5, 0, 1, 1.5)]
    assert means == pytest.approx([2.25, 0, 1, 2.25], abs=0.2)


def test_a_bent_column_keeps_its_distribution():
    values = u_shape(20_000)
    imputer, levels = stored([NUMBER] * 2, values), [0.05, 0.25, 0.5, 0.75, 0.95]
    drawn = imputer.complete(np.array([np.full(2000, GAP), values[1, :2000]]))[0]
    assert np.quantile(drawn, levels) == pytest.approx(np.quantile(values[0], levels), abs=0.15)


def test_a_high_value_of_a_u_puts_its_factor_on_both_sides():
    z = draws_for(stored([NUMBER] * 2, u_shape(4000)), 3, GAP)[1]
    assert (z > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert np.abs(z).mean() == pytest.approx(1.66, abs=0.15)


def test_a_limit_on_a_u_informs_its_factor():
    x, z = values = u_shape(20_000)
    drawn = draws_for(stored([NUMBER] * 2, values), beyond_limit(2, is_below=False), GAP)
    assert (drawn[0] > 2).all()
    assert np.abs(drawn).mean(axis=1) == pytest.approx(
        [x[x > 2].mean(), np.abs(z[x > 2]).mean()], rel=0.1
    )


def test_a_column_that_follows_a_bent_one_bends_too():
    x, z = u_shape(4000)
    follower = x + 0.3 * np.random.default_rng(1).standard_normal(x.size)
    drawn = draws_for(stored([NUMBER] * 3, [x, z, follower]), GAP, 1.5, GAP)
    assert drawn.mean(axis=1) == pytest.approx([2.25, 1.5, 2.25], abs=0.2)
    assert np.corrcoef(drawn[0], drawn[2])[0, 1] > 0.75


def test_two_categories_may_interact():
    rng = np.random.default_rng(2)
    a, b = rng.random((2, 2000)) < 0.5
    imputer = stored([BINARY, BINARY, NUMBER], [a, b, 2 * (a ^ b) + rng.standard_normal(2000)])
    assert draws_for(imputer, 1, 0, GAP)[2].mean() == pytest.approx(2, abs=0.15)
    assert draws_for(imputer, 1, GAP, -0.5)[1].mean() == pytest.approx(0.953, abs=0.04)


def test_a_level_may_be_common_at_both_ends_of_a_number():
    rng = np.random.default_rng(7)
    z = rng.standard_normal(5000)
    level = rng.random(z.size) < expit(z * z - 1.5)
    imputer = stored([BINARY, NUMBER], [level, z])
    at = np.array([-2, 0, 1, 2])
    chances = [draws_for(imputer, GAP, value)[0].mean() for value in at]
    # A variance for each level gives a flatter U than this one. The straight model is out by 0.5.
    assert chances == pytest.approx(expit(at**2 - 1.5), abs=0.13)
    spreads = [draws_for(imputer, code, GAP)[1].std() for code in (0, 1)]
    assert spreads == pytest.approx([z[~level].std(), z[level].std()], rel=0.1)


def test_without_a_bend_the_model_is_the_straight_one():
    rng = np.random.default_rng(3)
    values = np.exp(rng.standard_normal((4, 800)) + rng.standard_normal(800))
    straight = fit_stored([NUMBER] * 4, values[:, None], 256)
    np.testing.assert_equal(astuple(stored([NUMBER] * 4, values)), astuple(straight))


def test_copies_of_a_row_are_no_evidence_of_a_bend():
    rng = np.random.default_rng(4)
    rows = np.arange(100).repeat(10)
    tables = [rng.standard_normal((5, 100))[:, rows] for _ in range(20)]
    assert sum(bool(stored([NUMBER] * 5, table).bends) for table in tables) > 10
    assert not any(stored([NUMBER] * 5, table, groups=rows).bends for table in tables)


@pytest.mark.parametrize("sites", [2, 5, 10, 20])
def test_a_u_is_found_across_any_number_of_sites(sites):
    assert stored([NUMBER] * 2, u_shape(600), groups=np.arange(600) % sites).bends


def test_a_bend_needs_enough_rows_behind_it():
    rng = np.random.default_rng(6)
    z, noise = rng.standard_normal((2, 400))
    level = np.arange(400) < 80
    values = [np.where(level, -z, z) + 0.3 * noise, z, level]
    assert stored([NUMBER, NUMBER, BINARY], values).bends
    assert not stored([NUMBER, NUMBER, BINARY], values, fewest_rows=81).bends


def test_the_few_measured_patients_of_a_level_leave_no_trace_in_a_bent_column():
    def model(swap):
        x, z = u_shape(2000)
        level = np.arange(2000) < 200
        x[[0, 1]] = x[[0, 1]][::swap]
        observed = np.array([x, z, level])
        observed[0, 3:200] = GAP
        return stored([NUMBER, NUMBER, BINARY], [x, z, level], observed)

    first, second = model(1), model(-1)
    assert first.bends.slopes == pytest.approx(second.bends.slopes, abs=1e-9)
    assert first.means == pytest.approx(second.means, abs=1e-9)


def test_a_notice_names_the_columns(fitted):
    (notice,) = [each for each in fitted.notices if each.code == "predictors-bend"]
    assert notice.subjects == ("x", "z", "w")


def test_a_gaps_indicator_may_be_part_of_a_bend():
    rng = np.random.default_rng(8)
    data = bent_predictors.complete_cohort("U", 1500, rng)
    data["w"] = data.w.mask(rng.random(1500) < expit(2 * data.v**2 - 3 + data.y))
    strategy = gf.MultipleImputation(m=2, indicators=True)
    notices = gf.Model("y ~ w + v", missing=strategy).fit(data).notices
    subjects = {notice.code: notice.subjects for notice in notices}
    assert subjects["predictors-bend"] == ("v", *subjects["indicators-added"])


def test_one_patient_has_one_risk(fitted, patients, tmp_path):
    fitted.save(tmp_path / "model.json")
    loaded, risks = gf.load(tmp_path / "model.json"), fitted.predict(patients)
    assert loaded.predict(patients[::-1])[::-1].tolist() == risks.tolist()
    assert [loaded.predict(row).item() for row in patients.to_dict("records")] == risks.tolist()


@pytest.mark.filterwarnings("ignore:.*(never missing|every predictor)")
def test_ranges_hold_the_measured_risk(fitted):
    rng = np.random.default_rng(5)
    found = ranges.trial(fitted, bent_predictors.complete_cohort("product", 800, rng), rng)
    assert 0.92 <= found["coverage"] <= 0.98
    assert found["error after the advised measurement"] < found["error after a random one"]


@pytest.mark.parametrize(
    "damage",
    [
        {"factors": [1, 99]},
        {"factors": [2]},
        {"floors": []},
        {"slopes": [[1.0]] * 4},
        {"tilts": []},
    ],
)
def test_a_file_with_damaged_bends_is_refused(fitted, damage, tmp_path):
    fitted.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["unknowns"]["bends"] |= damage
    path.write_text(json.dumps(content))
    with pytest.raises(gf.DataError, match=r"bend|floors|tilts"):
        gf.load(path)
