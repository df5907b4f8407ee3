"""Plant a patient, and look for them in every report: its text, and what its plots draw."""

import base64
import html
import re

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.report import comparison, description, evaluation, trial_report, validation_report
from gapfit.report.document import Picture
from gapfit.report.tables import group_cells
from tests.trials.support import ORDINARY, ordinary

FORMULA = "died ~ age + marker + ward"


def cohort(seed=0):
    """Row 0 is the oldest by far, alone on their ward, and alone in lacking the marker."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(30, 70, 240)
    data = pd.DataFrame(
        {
            "age": age,
            "marker": rng.lognormal(1, 0.5, 240),
            "ward": rng.choice(["north", "south", "west"], 240),
            "died": (rng.random(240) < age / 200).astype(int),
        }
    )
    data.loc[0] = 137.0, np.nan, "leprosy", 1
    return data


def text_of(document, tmp_path):
    """The page's words, and those of its plots."""
    document.save(tmp_path / "report.html")
    source = (tmp_path / "report.html").read_text("utf-8")
    plots = (base64.b64decode(code).decode() for code in re.findall(r'base64,([^"]*)"', source))
    source = re.sub(r"<style.*?</style>", "", " ".join([source, *plots]), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


@pytest.fixture
def figures(monkeypatch):
    """The figures that go into a report, by the first word of their captions."""
    found, original = {}, Picture.of

    def of(figure, caption):
        found[caption.partition(" ")[0]] = figure
        return original(figure, caption)

    monkeypatch.setattr(Picture, "of", of)
    return found


@pytest.fixture(scope="module")
def result():
    return gf.validate(gf.Model(FORMULA), cohort(), resamples=8)


@pytest.mark.parametrize("kind", ["validate", "evaluate", "compare", "describe"])
def test_a_rare_level_and_a_lone_gap_show_only_with_min_cell_1(kind, result, tmp_path):
    def build(**options):
        if kind == "validate":
            return validation_report.document(result, ["ward"], [], None, **options)
        if kind == "evaluate":
            found = gf.evaluate(result.fitted, cohort())
            return evaluation.document(found, result.fitted, ["ward"], [], **options)
        if kind == "describe":
            return description.document(gf.describe(cohort()), **options)
        models = {name: gf.Model(FORMULA, missing=name) for name in ("mean", "multiple")}
        return comparison.document(gf.compare(models, cohort(), resamples=3), **options)

    telltales = ["leprosy", r"\b1 \(\d+%\)", r"\b239\b"]
    everything, shared = text_of(build(min_cell=1), tmp_path), text_of(build(), tmp_path)
    assert [sign for sign in telltales if re.search(sign, everything)] == telltales
    assert [sign for sign in telltales if re.search(sign, shared)] == []


def test_no_plot_draws_one_patients_prediction(result, figures):
    own = result.predictions.dropna().to_numpy()

    def drawn_patients(min_cell):
        validation_report.document(result, [], [], None, min_cell)
        panels = [*figures["Calibration,"].axes, *figures["Models"].axes]
        lines = [line.get_xdata() for axes in panels for line in axes.lines]
        lines += [
            path.vertices[:, 0] for a in panels for c in a.collections for path in c.get_paths()
        ]
        return np.isclose(own[:, None], np.unique(np.concatenate(lines)), 0, 1e-12).any(axis=1)

    assert drawn_patients(1).all()
    assert not drawn_patients(5).any()
    curve, histogram = figures["Calibration,"].axes
    assert curve.get_xlim()[1] < own[0]
    for patch in histogram.patches:
        heights = np.abs(patch.get_data().values)
        runs = np.split(heights, np.flatnonzero(np.diff(heights)) + 1)
        assert all(run.sum() == 0 or run.sum() > 4.999 for run in runs)
    thresholds = figures["The"].axes[0].lines[0].get_xdata()
    between = np.histogram(own, thresholds)[0]
    assert ((between == 0) | (between >= 5)).all()


def test_a_few_incomplete_patients_do_not_show_as_the_difference_between_two_sets(tmp_path):
    models = {
        name: gf.Model("died ~ age + marker", missing=name) for name in ("mean", "complete-case")
    }
    text = text_of(comparison.document(gf.compare(models, cohort(), resamples=3)), tmp_path)
    assert "239 patients" in text
    assert not re.search(r"\b240\b", text)


def test_a_groups_few_events_cannot_be_had_by_subtraction():
    table = pd.DataFrame(
        {"rows": [40, 60, 200], "events": [2, 20, 90], "small": False}, ["a", "b", "c"]
    ).assign(C=0.7, C_lower=0.6, C_upper=0.8)
    assert group_cells(table, ["C"], 5)[1:] == [
        ["a", "40", "withheld", "withheld"],
        ["b", "60", "withheld", "withheld"],
        ["c", "200", "90", "0.700 (0.600 to 0.800)"],
    ]


def test_a_report_does_not_list_a_rare_patterns_submodel(tmp_path):
    result = gf.validate(
        gf.Model("died ~ age + marker", missing="pattern"), cohort(), method="none"
    )
    for min_cell, listed in ((1, True), (5, False)):
        text = text_of(validation_report.document(result, [], [], None, min_cell), tmp_path)
        assert "(Intercept)" in text
        assert ("without marker" in text) == listed


def test_a_lone_dropout_is_not_described(figures, tmp_path):
    data = ordinary(60, dropout=False).assign(age=np.linspace(30, 60, 60), hiv="negative")
    data.loc[0, ["age", "hiv", "y_2", "y_3"]] = 87.3, "positive", np.nan, np.nan
    design = ORDINARY | {"variables": {"age": {}, "hiv": {}, "y": {"visits": "all"}}}
    result = gf.trial(data, design, m=5)
    tipping = result.tipping_point([0, 1])
    telltales = ["87.3", "positive", r"Dropouts \(n", r"of whom 1\b", "complete cases", "Shift "]

    everything = text_of(trial_report.document(result, tipping, min_cell=1), tmp_path)
    assert [sign for sign in telltales if re.search(sign, everything)] == telltales
    shared = text_of(trial_report.document(result, tipping), tmp_path)
    assert [sign for sign in telltales if re.search(sign, shared)] == []
    assert "fewer than 5 dropped out" in shared
    assert not any(bar.get_height() for bar in figures["Missing"].axes[0].patches)
    (imputed,) = (
        line for line in figures["Imputed"].axes[0].lines if line.get_label() == "Imputed"
    )
    assert not len(imputed.get_xdata())


def test_a_description_does_not_quote_an_odd_cell(tmp_path):
    data = cohort().astype({"marker": object})
    data.loc[3, "marker"] = "see Mrs Hale's notes"
    described = gf.describe(data)
    assert "Hale" in text_of(description.document(described, min_cell=1), tmp_path)
    assert "Hale" not in text_of(description.document(described), tmp_path)


def test_a_report_on_a_few_patients_is_refused():
    with pytest.raises(gf.SettingError, match=r"fewer than 5 patients.*min_cell=1"):
        description.document(gf.describe(cohort()[:4]))
