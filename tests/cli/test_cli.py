import json
import signal
import subprocess
import sys
import time
from typing import get_args

import pytest

import gapfit as gf
from gapfit.cli import options, run
from gapfit.models.strategies import STRATEGIES
from gapfit.seeds import DEFAULT_SEED
from gapfit.validation.methods import METHODS
from tests.support import REFERENCE

FIVE = str(REFERENCE / "five_missing.csv")


def test_the_demo_prints_results_and_notices_apart(capsys):
    assert run(["demo", "--resamples", "10"]) == 0
    printed = capsys.readouterr()
    assert "Cox regression; multiple imputation" in printed.out
    assert "418 rows, 161 events" in printed.out
    row = next(line.split() for line in printed.out.splitlines() if line.startswith("C "))
    assert 0.8 < float(row[3]) < float(row[1]) < 0.87
    assert "is unordered" in printed.err
    assert "is unordered" not in printed.out


def test_every_option_reaches_the_library(tmp_path, capsys, pbc):
    data = pbc.assign(dead_4y=pbc.dead_4y + 1, site=pbc.id % 30)
    data.to_csv(file := tmp_path / "pbc.csv", index=False, na_rep="-99")
    formula = "dead_4y ~ chol + stage + edema"
    flags = (
        "--na -99 --event 2 --missing stacked -m 2 --penalty firth --type stage=ordered "
        "--type edema=none,untreated,resistant --method cv_optimism --folds 3 --repeats 2 "
        "--cluster site --curve rcs --seed 7 --jobs 2 --json"
    )
    assert run(["validate", str(file), formula, *flags.split()]) == 0
    model = gf.Model(
        formula,
        missing=gf.StackedImputation(2),
        learner=gf.Logistic("firth"),
        event=2,
        types={"stage": "ordered", "edema": ["none", "untreated", "resistant"]},
    )
    expected = gf.validate(
        model, data, method="cv_optimism", folds=3, repeats=2, cluster="site", curve="rcs", seed=7
    )
    assert json.loads(capsys.readouterr().out)["scores"] == expected.to_dict()["scores"]


def test_the_choices_in_help_are_the_librarys():
    assert get_args(options.Method) == tuple(METHODS)
    assert get_args(options.Missing) == tuple(STRATEGIES)
    assert options.ResamplingOptions().seed == DEFAULT_SEED


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["validate", "absent.csv", "y ~ ."], "check the path"),
        (["validate", FIVE, "y ~ .", "--sheet", "a"], "no workbook"),
        (["validate", str(REFERENCE), "y ~ ."], "Cannot open"),
        (["validate", FIVE, "y ~ X9"], "no column 'X9'"),
        (["validate", FIVE, "y ~ log(X1)"], "row 1"),
        (["validate", FIVE, "Surv(X4, y) ~ ."], "--horizon"),
        (["validate", FIVE, "y ~ (X1"], "brackets"),
        (["validate", FIVE], "FORMULA"),
        (["validate", FIVE, "y ~ .", "--method", "guess"], "boot_optimism"),
        (["validate", FIVE, "y ~ .", "--resamples", "-3"], "whole number"),
        (["validate", FIVE, "y ~ .", "--type", "X1"], "stage=ordered"),
        (["valdate"], "validate"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(arguments, message, capsys):
    assert run(arguments) != 0
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.count("\n") == 1
    assert message in printed.err


@pytest.mark.parametrize("command", [[], ["validate"]])
def test_help_imports_no_numerical_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "gapfit", *command, "--help"]
    finished = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "Usage" in finished.stdout
    assert "cyclopts" in imported
    assert not imported & {"numpy", "pandas", "numba", "scipy", "sklearn"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_without_a_traceback():
    arguments = [sys.executable, "-m", "gapfit", "demo", "--resamples", "100000"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
        rest = process.stderr.read()
    assert rest.endswith("gapfit: stopped.\n")
    assert "Traceback" not in rest
