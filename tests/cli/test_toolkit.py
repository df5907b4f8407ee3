import json

import pandas as pd
import pytest

import gapfit as gf
from gapfit.cli import run
from tests.support import REFERENCE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gf.example("airquality").to_csv("air.csv", index=False)
    return tmp_path


def test_describe_gives_json_and_a_plot(capsys, folder):
    assert run(["describe", "air.csv", "--json", "--plot", "patterns.svg"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["little"]["df"] == 14
    assert printed["patterns"][1] == {"rows": 35, "missing": ["Ozone"]}
    assert "<svg" in (folder / "patterns.svg").read_text()


def test_every_option_of_impute_reaches_the_library(capsys):
    flags = [
        *[
            "-m",
            "3",
            "--iterations",
            "2",
            "--seed",
            "4",
            "--method",
            "Ozone=linear",
            "--predictors",
            "Ozone=Wind,Temp",
        ],
        *[
            "--auxiliary",
            "Month",
            "--exclude",
            "Day",
            "--order",
            "Solar.R",
            "--bounds",
            "Ozone=0:",
            "--json",
        ],
        *[
            "--derive",
            "root=sqrt(Ozone)",
            "--only-if",
            "Solar.R=Temp > 56",
            "--ignore",
            "Wind > 16",
        ],
        *["--delta", "Ozone=5 if Month == 6", "--analyse", "root ~ Wind"],
    ]
    assert run(["impute", "air.csv", "-o", "out.csv", *flags]) == 0
    expected = gf.impute(
        gf.example("airquality"),
        3,
        2,
        seed=4,
        methods={"Ozone": "linear"},
        predictors={"Ozone": ["Wind", "Temp"]},
        auxiliary="Month",
        exclude="Day",
        order=["Solar.R"],
        bounds={"Ozone": (0, None)},
        derived={"root": "sqrt(Ozone)"},
        only_if={"Solar.R": "Temp > 56"},
        ignore="Wind > 16",
        delta=gf.Delta("Ozone", 5, where="Month == 6"),
    )
    pd.testing.assert_frame_equal(gf.read("out.csv"), expected.long(), check_exact=True)
    estimate = expected.analyse("root ~ Wind").summary().estimate["Wind"]
    assert json.loads(capsys.readouterr().out)["analysis"]["Wind"]["estimate"] == estimate


def test_written_cells_stay_as_typed_and_never_run(capsys, folder):
    rows = [
        f"{row:03},{'=1+1' if row % 2 else '-'},{'' if row == 2 else -(row % 9)}"
        for row in range(40)
    ]
    (folder / "odd.csv").write_text("id,@note,n\n" + "\n".join(rows))
    assert run(["impute", "odd.csv", "-m", "1", "-o", "-"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[:4] == [".imp,.id,id,'@note,n", "0,1,000,-,0", "0,2,001,'=1+1,-1", "0,3,002,-,"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "./air.csv"], "is the input file"),
        (["-o", "nowhere/out.csv"], "folder that exists"),
        (["-o", "kept.csv", "--force", "--bounds", "Ozone=low"], "chol=0:2000"),
        (["-o", "kept.csv", "--force", "--analyse", "Ozone ~ Rain"], "no column 'Rain'"),
    ],
)
def test_a_refused_imputation_loses_nothing(arguments, message, capsys, folder):
    (folder / "kept.csv").write_text("precious")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert run(["impute", "air.csv", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_native_gaps_need_a_learner_that_takes_them(capsys):
    command = ["validate", str(REFERENCE / "five_missing.csv"), "y ~ .", "--missing", "native"]
    assert run(command) == 1
    assert "--learner boosting" in capsys.readouterr().err
    assert run([*command, "--learner", "boosting", "--method", "none"]) == 0
