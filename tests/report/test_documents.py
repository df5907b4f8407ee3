import html
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.cli import run
from studies.designs import five_predictors
from tests.support import REFERENCE

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>$a^$"


def text_of(path):
    source = re.sub(r"<style>.*?</style>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """One of each kind, with markup in a column's name and in a level."""
    folder, pbc = tmp_path_factory.mktemp("reports"), gf.example("pbc")
    data = pbc.assign(**{MARKUP: pbc.ascites.replace("yes", MARKUP)}, id=pbc.id + 7_654_000)
    formula = f"dead_4y ~ rcs(age, 3) + chol + `{MARKUP}`"
    result = gf.validate(gf.Model(formula, learner=gf.Backward()), data, resamples=10, seed=7)
    result.report(folder / "validate.html", groups=MARKUP, without="chol", threshold=0.2)
    models = {MARKUP: "multiple", "patterns": "pattern", "complete": "complete-case"}
    models = {name: gf.Model(formula, missing=missing) for name, missing in models.items()}
    gf.compare(models, data, resamples=10).report(folder / "compare.html")
    gf.describe(data).report(folder / "describe.html")
    return folder, result


def test_the_report_says_what_was_run(reports):
    folder, result = reports
    text, c = text_of(folder / "validate.html"), result.summary().loc["C"]
    assert f"is {c.corrected:.2f} ({c.lower:.2f} to {c.upper:.2f})" in text.split("Performance")[0]
    for expected in [
        "Rows given 418 Left out, with no outcome 73",
        "backward elimination",
        "10 resamples",
        "rcs(age) has knots at",
        "the threshold of 0.2",
        "Seed: 7",
        "TRIPOD+AI 23a",
        "claim no compliance",
    ]:
        assert expected in text
    assert "cross-validation" not in text
    assert not re.search(
        r"\([A-Za-z ]+ (19|20)\d\d\)", text.split("Methods")[-1].split("Repeat")[0]
    )


@pytest.mark.parametrize("name", ["validate", "compare", "describe"])
def test_a_report_is_self_contained_with_no_patients_and_no_markup(name, reports):
    path = reports[0] / f"{name}.html"
    source = path.read_text(encoding="utf-8")
    assert MARKUP in text_of(path)
    assert "<script" not in source
    assert set(re.findall(r'(?:src|href)="([a-z]*)', source)) == {"data"}
    assert "7654" not in text_of(path).replace(",", "")
    assert source.count("<tr>") < 150


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("name", ["validate", "compare", "describe"])
def test_a_browser_shows_every_picture_and_runs_no_text(name, reports, tmp_path):
    # The report's own policy forbids scripts, so it is lifted to let the probe run.
    source = re.sub("<meta http-equiv[^>]*>", "", (reports[0] / f"{name}.html").read_text("utf-8"))
    probe = "onload = () => document.title += ' widths ' + [...document.images].map(i => i.width)"
    (page := tmp_path / "page.html").write_text(f"{source}<script>{probe}</script>", "utf-8")
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --no-first-run --dump-dom" + " --no-sandbox" * (getattr(os, "geteuid", id)() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    title, widths = re.search("<title>(.*) widths (.*)</title>", shown).groups()
    assert title != "run"
    assert [int(width) > 200 for width in widths.split(",")] == [True] * source.count("<figure>")


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (gf.Model("y ~ .", missing="complete-case"), "none"),
        (gf.Model("y ~ .", missing="native", learner=DecisionTreeClassifier(max_depth=3)), ".632+"),
        (gf.CustomModel(outcome="y", fit=len, predict=lambda _, x: x.X4.rank(pct=True)), None),
        (gf.Model("y ~ .", learner=gf.Logistic("lasso", 1000)), "cv_optimism"),
    ],
)
def test_any_recipe_gets_a_report(model, method, five, tmp_path):
    gf.validate(model, five, method=method, resamples=3).report(tmp_path / "report.html")
    text = text_of(tmp_path / "report.html")
    assert ("no validation was run" in text) == (method == "none")
    assert "nan" not in text.split()


def test_stability_plots_stay_small_with_many_patients(tmp_path):
    sizes = []
    for rows in (2000, 100_000):
        data = five_predictors(rows, np.random.default_rng(0))
        result = gf.validate(gf.Model("y ~ .", missing="mean"), data, resamples=4, interval="none")
        result.plot_stability().savefig(tmp_path / "plot.svg")
        sizes.append((tmp_path / "plot.svg").stat().st_size)
    assert sizes[1] < 1.5 * sizes[0] < 600_000


def test_plots_draw_the_tables_and_save_in_every_format(reports, tmp_path):
    result = reports[1]
    for figure, table in [
        (result.plot_calibration(), result.calibration()),
        (result.plot_roc(), result.roc()),
        (result.plot_decision_curve(), result.decision_curve()),
    ]:
        (line,) = (line for line in figure.axes[0].lines if line.get_label() == "Corrected")
        assert line.get_ydata().tolist() == table.corrected.tolist()
    for ending in ("png", "svg", "pdf"):
        result.plot_stability("mape").savefig(tmp_path / f"plot.{ending}")


def test_the_command_line_compares_and_refuses_early(tmp_path, capsys):
    five, page = str(REFERENCE / "five_missing.csv"), str(tmp_path / "r.html")
    flags = ["--missing", "mean", "pattern", "--resamples", "4", "--report", page]
    assert run(["compare", five, "y ~ .", *flags]) == 0
    assert "Less mean" in capsys.readouterr().out
    assert "mean has the highest C" in text_of(tmp_path / "r.html")
    for flag, value, message in [("--report", five, "input file"), ("--group", "X9", "no column")]:
        assert run(["validate", five, "y ~ .", "--resamples", "99999999", flag, value]) == 1
        assert message in capsys.readouterr().err
