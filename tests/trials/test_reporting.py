"""The trial's command, and what its printed result and its report show."""

import json

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from gapfit.report import trial_report, trial_sharing
from tests.trials.support import ORDINARY, SMART, ordinary, smart

TOML = """
visits = [0, 1, 2, 3]
variables = { sex = {}, y = { visits = "all" } }
stages = [{ treatment = "arm", options = ["placebo", "drug"] }]
outcome = { value = "y_3", adjust = ["y_0"] }
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.toml").write_text(TOML)
    data = ordinary(120).assign(sex=np.tile(["f", "m"], 60))
    data.to_csv("t.csv", index=False)
    return data


def test_the_command_gives_the_librarys_tables(data, capsys, tmp_path):
    flags = "--method conditional-mean --by-visit --by-group sex --time-to dropout --json"
    worded = ["--contrast", "drug vs placebo", "--tipping-grid", "-1,9; 0 at 3"]
    worded += ["--delta", "y=1 at 2,3 if arm == 'drug'", "--report", "r.html"]
    assert run(["trial", "t.csv", "d.toml", *flags.split(), *worded]) == 0
    printed = json.loads(capsys.readouterr().out)
    shift = gf.Delta("y", 1, where="arm == 'drug'", visits=[2, 3])
    result = gf.trial(data, "d.toml", method="conditional-mean", versus="placebo", delta=shift)
    pairs = [
        (printed["contrasts"], result.contrasts()),
        (printed["by_visit"], result.by_visit()),
        (printed["by_group"]["sex"], result.by_group("sex")),
        (printed["tipping_grid"], result.tipping_grid([-1, 9], [0], visits=[3])),
    ]
    for rows, table in pairs:
        assert [row["estimate"] for row in rows] == pytest.approx(table.estimate.tolist())
    assert printed["touched"]["MAR"]["values"] == data.isna().sum().sum()
    report = (tmp_path / "r.html").read_text("utf-8")
    said = ["The estimand is", "shifted by 1 at 2, 3", "conditional mean", "p for interaction"]
    assert [words for words in said if words not in report] == []
    assert "Rubin" not in report


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method mmrm --variance bootstrap", "variance has no meaning for method='mmrm'"),
        ("--method mmrm -o out.csv", "completes no tables"),
        ("--contrast drug", "write it like 'drug vs placebo'"),
        ("--versus control", "choose from 'placebo', 'drug'"),
        ("--tipping 1;2", "write it like 2,4,6"),
    ],
)
def test_the_command_refuses_what_it_cannot_do(data, capsys, flags, message):
    assert run(["trial", "t.csv", "d.toml", *flags.split()]) != 0
    assert message in " ".join(capsys.readouterr().err.split())


def test_dozens_of_regimes_lead_with_the_chosen_contrasts():
    names = [f"dose {number}" for number in range(14)]
    data = pd.DataFrame({"arm": names * 12, "y": np.random.default_rng(0).normal(size=168)})
    design = {"variables": {"y": {"at": 1}}, "outcome": {"value": "y"}}
    design["stages"] = [{"treatment": "arm", "options": names}]
    unchosen = repr(gf.trial(data, design, m=2))
    assert "91 differences" in unchosen
    assert "] less [" not in unchosen
    chosen = gf.trial(data, design, m=2, contrasts=[("dose 9", "dose 2")])
    assert repr(chosen).index("[dose 9] less [dose 2]") < repr(chosen).index("dose 0")
    first, _, third, *_ = trial_report.document(chosen, None).sections
    assert (first.title, len(first.blocks[0]), third.title) == ("Contrasts", 2, "Diagnostics")


def test_few_events_and_small_subgroups_are_not_shared():
    data = ordinary(100, dropout=False).assign(ward=["tiny"] * 6 + ["east"] * 40 + ["west"] * 54)
    cut = data.y_3[data.arm == "drug"].nsmallest(3).max()
    design = ORDINARY | {"variables": {"ward": {}, "y": {"visits": "all"}}}
    result = gf.trial(data, design | {"outcomes": {"rare": {"value": f"y_3 <= {cut}"}}}, m=2)
    assert trial_sharing.shared_summary(result, 5, "rare").index.tolist() == ["placebo"]
    groups = trial_sharing.shared_groups(result, result.by_group("ward"), 5)
    assert groups.index.unique("ward").tolist() == ["west"]
    assert groups.p_interaction.isna().all()


def test_a_regime_with_a_small_branch_is_not_shared():
    data = smart(200)
    branch = data.index[(data["first"] == 1) & (data.second == 1)]
    result = gf.trial(data.drop(branch[2:]), SMART, m=2)
    assert trial_sharing.shared_summary(result, 5).index.tolist() == ["1; -1", "-1; 1", "-1; -1"]


def test_a_shared_curve_steps_by_five_events_or_more():
    data = ordinary(100, dropout=False).assign(arm=["drug", "placebo"] * 50)
    for visit, gone in ((1, 12), (2, 16), (3, 30)):
        data.loc[: gone - 1, f"y_{visit}"] = np.nan
    curve = gf.trial(data, ORDINARY, m=2).time_to()
    assert trial_sharing.shared_curve(curve, 5).index.unique("time").tolist() == [1, 3]
