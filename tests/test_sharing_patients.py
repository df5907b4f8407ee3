"""Leaks that counting rows does not stop: repeated patients, ties, and a patient's own words."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.numerics.location import grouped_quantiles
from gapfit.sharing import Patients, inner_range
from gapfit.validation.subgroups import levels
from tests.support import quietly

MULTIPLE = gf.MultipleImputation(m=2)


def cohort(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.uniform(30, 74, rows),
            "wt": rng.normal(80, 10, rows),
            "dx": rng.choice(["a", "b"], rows),
            "time": rng.exponential(900, rows),
            "y": rng.integers(2, size=rows),
        }
    )


def visits(identifier="patient_id"):
    """Six rows for each of sixty patients, of whom one stands out."""
    data = cohort(60).assign(**{identifier: range(60)}, site=np.arange(60) % 6)
    data.loc[7, ["wt", "dx", "time", "y"]] = 187.3, "Kuru", 123.456, 1
    return data.loc[data.index.repeat(6)].reset_index(drop=True)


def saved(fitted, tmp_path, **options):
    quietly(fitted.save, tmp_path / "model.json", **options)
    return (tmp_path / "model.json").read_text()


def reported(result, tmp_path, **options):
    result.report(tmp_path / "report.html", **options)
    text = (tmp_path / "report.html").read_text()
    return re.sub(r"<(svg|style).*?</\1>|data:[^\"]*", "", text, flags=re.DOTALL)


def test_the_fewest_rows_are_one_more_than_any_four_patients_have():
    rows = [3, 1, 7, 1, 2, 4, 1]
    patients = Patients.of(np.repeat(range(7), rows))
    for min_cell in range(1, 8):
        most = max(map(sum, itertools.combinations(rows, min_cell - 1)))
        assert patients.fewest_rows(min_cell) == most + 1


@pytest.mark.parametrize(
    ("identifier", "cluster"), [("patient_id", None), ("patient_id", "site"), ("who", "who")]
)
def test_one_patients_level_is_refused_however_many_rows_they_have(identifier, cluster, tmp_path):
    fitted = gf.Model("y ~ age + dx").fit(visits(identifier), cluster=cluster)
    with pytest.raises(gf.SettingError, match=r"25 rows.*under 5 patients.*dx=Kuru"):
        saved(fitted, tmp_path)


@pytest.mark.parametrize(("identifier", "cluster"), [("patient_id", False), ("who", "site")])
def test_rows_of_different_patients_count_as_patients(identifier, cluster, tmp_path):
    fitted = gf.Model("y ~ age + dx").fit(visits(identifier), cluster=cluster)
    assert "Kuru" in saved(fitted, tmp_path)


@pytest.mark.parametrize("left", ["y", "Surv(time, y)"])
@pytest.mark.parametrize(
    "missing", [MULTIPLE, "mean", "pattern", gf.StackedImputation(m=2, reference="synthetic")]
)
def test_long_data_are_saved_without_any_patients_value(left, missing, tmp_path):
    data, horizon = visits(), None if left == "y" else 500
    fitted = gf.Model(f"{left} ~ age + wt", missing=missing, horizon=horizon).fit(data)
    numbers = np.array(re.findall(r"\d+\.\d+", saved(fitted, tmp_path)), float)
    own = np.unique(data[["age", "wt", "time"]])
    assert not np.isclose(numbers[:, None], own, rtol=1e-10, atol=0).any()
    assert gf.load(tmp_path / "model.json").predict(data).equals(fitted.predict(data))


def test_a_higher_min_cell_widens_the_groups_at_fitting(tmp_path):
    data = cohort()
    model = gf.Model("Surv(time, y) ~ age", horizon=500)
    fitted = model.fit(data, min_cell=30)
    file = json.loads(saved(fitted, tmp_path, min_cell=30))
    assert max(file["unknowns"]["quantiles"][0]) <= data.age.nlargest(30).mean()
    events = np.histogram(data.time[data.y == 1], [0, *fitted.baseline.index])[0]
    assert events.min() >= 30


def test_reports_of_long_data_withhold_one_patients_rows(tmp_path):
    data = visits()
    data["ward"] = np.where(data.patient_id < 4, "annex", "main")
    data["y"] = np.arange(len(data)) % 2
    result = gf.validate(gf.Model("y ~ age + dx"), data, resamples=10)
    other = gf.Model("y ~ age + dx").fit(data, cluster=False)
    texts = [
        reported(result, tmp_path, groups="ward"),
        reported(gf.describe(data), tmp_path),
        reported(gf.evaluate(result.fitted, data), tmp_path, groups="ward"),
    ]
    for text in texts:
        assert "main" in text
        assert not re.search("Kuru|annex", text)
    assert "Kuru" in reported(gf.evaluate(other, data, cluster=False), tmp_path)


@pytest.mark.parametrize("missing", [MULTIPLE, "mean"])
def test_a_column_with_a_few_exceptions_is_refused(missing, tmp_path):
    data = cohort().assign(dose=0.0)
    data.loc[:2, "dose"] = 73.21, 41.7, 18.37
    with pytest.raises(gf.SettingError, match="differ from the commonest value of 'dose'"):
        saved(gf.Model("y ~ age + dose", missing=missing).fit(data), tmp_path)


def test_a_slope_that_rests_on_a_few_at_one_level_is_withheld(tmp_path):
    data = cohort()
    data["dose"] = np.where(data.dx == "a", data.wt, 0.0)
    data.loc[data.index[data.dx == "b"][:3], "dose"] = 73.21, 41.7, 18.37
    result = gf.validate(gf.Model("y ~ dx * dose"), data, resamples=10)
    assert "coefficients are withheld" in reported(result, tmp_path)
    assert "commonest value of 'dose' at some level" in result.fitted.resting_on_few(5).part


@pytest.mark.parametrize("others", [3, 4, 6, 7, 8, 9])
def test_the_few_values_in_a_group_with_a_tie_leave_no_trace(others):
    def kept(nudge):
        tail = 10.0 * np.arange(1, others + 1)
        tail[: others % 5] += nudge
        ordered = np.concatenate([np.zeros(100 - others), tail])
        quantiles = grouped_quantiles(*[ordered[None]] * 3, 5, np.linspace(0, 1, 101))
        return [*quantiles[0], *inner_range(ordered)]

    assert kept(0) == kept(1.37)


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_file_keeps_only_the_text_codes_that_are_nobodys_own_words(everywhere, tmp_path):
    data = cohort().astype({"wt": object, "y": object})
    data.loc[0, ["wt", "y"]] = "refused - Mrs Smith"
    data.loc[1:5, "wt"] = "scales broken"
    codes = ["refused - Mrs Smith", "scales broken", "not done", -99]
    data = gf.read(data, na=codes if everywhere else {"wt": codes, "y": codes[:1]})
    text = saved(gf.Model("y ~ age + wt", missing=MULTIPLE).fit(data), tmp_path)
    assert "Smith" not in text
    loaded = gf.load(tmp_path / "model.json")
    risks = {quietly(loaded.predict, {"age": 50, "wt": wt}).item() for wt in [None, *codes[1:]]}
    assert len(risks) == 1
    with pytest.raises(gf.DataError, match="Smith"):
        loaded.predict({"age": 50, "wt": codes[0]})
    assert "scales broken" in saved(loaded, tmp_path)


def test_quarters_are_cut_at_nobodys_value():
    data = cohort()
    _, groups = levels(data, "wt", 5)
    cuts = re.findall(r"[\d.]+", " ".join(groups))
    assert not set(cuts) & {f"{value:g}" for value in data.wt}
    assert [rows.size for rows in groups.values()] == pytest.approx([75] * 4, abs=5)
    assert list(levels(data[:19], "wt", 5)[1]) == ["any value"]
