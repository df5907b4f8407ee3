import json

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from tests.trials.support import ORDINARY, SMART, ordinary, smart

TOML = """
title = "<script>alert(1)</script>"
visits = [0, 1, 2, 3]
outcome.value = "y_3"
variables.y.visits = "all"
stages = [{ treatment = "arm", options = ["drug", "placebo"] }]
"""


def test_impossible_paths_are_listed_and_refused():
    data, design = gf.simulate_trial(200)
    rows = data.index[data.drug2 == "clozapine"][:3]
    data.loc[rows[0], "pathway"] = "tolerability"
    data.loc[rows[1], "drug2"] = data.drug1[rows[1]]
    data.loc[rows[2], "switched"] = 25
    found = gf.check_trial(data, design)
    assert found.patient.tolist() == data.id[rows].tolist()
    assert found.problem.str.contains("could not give").tolist() == [True, True, False]
    with pytest.raises(gf.DataError, match=r"impossible.*outside the trial's follow-up"):
        gf.trial(data, design)


def test_a_responder_cannot_be_randomised_again():
    data = smart(50)
    data.loc[row := data.responded.idxmax(), "second"] = 1
    assert gf.check_trial(data, SMART).to_numpy().tolist() == [
        [row, "entered stage 2, which needs responded == 0"]
    ]


def test_gaps_are_split_into_dropout_and_skipped_items():
    data = ordinary(500)
    left = data.y_2.isna().sum()
    data.loc[data.index[data.y_3.notna()][:7], "y_2"] = np.nan
    result = gf.trial(data, ORDINARY, m=2)
    assert result.missing().loc["y", 2].tolist() == [500 - left - 7, left, 7, 0]
    assert f"Dropouts (n = {data.y_3.isna().sum()})" in result.dropouts()


def later(**changes):
    return SMART | {"stages": [SMART["stages"][0], SMART["stages"][1] | changes]}


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (SMART | {"version": 3, "new": 1}, "upgrade gapfit"),
        (SMART | {"wieghts": "observed"}, "unknown field `wieghts`"),
        (SMART | {"outcome": {}}, "either a value or an average"),
        (
            SMART | {"outcome": {"value": "y", "adjust": ["responded"]}},
            "only for what was measured at baseline",
        ),
        (SMART | {"regimes": {"mine": [1, 7]}}, "gives 7 as second, which the trial never does"),
        (later(when="y > 0"), "'y', which comes later"),
        (later(when="__import__('os').system('true') == 0"), "Cannot read"),
        (later(time=2), "before the last visit"),
        (later(options=[1]), "holds -1 in row"),
        (
            SMART | {"variables": {"x": {}, "responded": {"at": 1}, "why": {"at": 2}}},
            "no column 'why'",
        ),
        ("absent.toml", "check the path"),
    ],
)
def test_a_bad_design_gets_its_cause(design, message):
    with pytest.raises(gf.GapfitError, match=message):
        gf.trial(smart(100), design)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda long: pd.concat([long, long[:1]]), "repeats visit 0 of 0"),
        (lambda long: long.assign(week=long.week.replace(3, 9)), "no visit of the design"),
        (
            lambda long: long.assign(arm=long.arm.mask(long.week == 1, "drug")),
            "differs between the rows",
        ),
    ],
)
def test_bad_long_data_get_their_cause(change, message):
    long = pd.wide_to_long(ordinary(50), "y", "id", "week", sep="_").reset_index()
    with pytest.raises(gf.DataError, match=message):
        gf.trial(change(long), ORDINARY | {"visit": "week"})


def test_the_command_reads_blank_and_na_alike_and_writes_everything(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "design.toml").write_text(TOML, "utf-8-sig")
    flags = "-m 3 --assume copy-reference --reference placebo --report r.html -o out.csv --json"
    printed = []
    for gap in ("", "NA"):
        ordinary(200).to_csv("trial.csv", index=False, na_rep=gap)
        assert (
            run(
                [
                    "trial",
                    "trial.csv",
                    "design.toml",
                    *flags.split(),
                    "--tipping",
                    "-1,20 if arm == 'drug'",
                ]
            )
            == 0
        )
        printed.append(json.loads(capsys.readouterr().out))
    assert printed[0] == printed[1]
    assert [row["tipped"] for row in printed[0]["tipping_point"]] == [False, True]
    assert pd.read_csv("out.csv").notna().all(axis=1).sum() == 600
    report = (tmp_path / "r.html").read_text("utf-8")
    assert "copy reference (placebo)" in report
    assert "<script" not in report
    assert run(["trial", "trial.csv", "design.toml", "--check"]) == 0
    assert capsys.readouterr().out == "Every path is possible.\n"


def test_the_demo_says_that_it_is_simulated(capsys, tmp_path):
    assert run(["demo", "trial", "--report", str(tmp_path / "r.html")]) == 0
    assert "A simulated trial" in capsys.readouterr().out
    assert "A simulated trial" in (tmp_path / "r.html").read_text("utf-8")
