"""Seconds for MMRM, and for five jackknifed assumptions, beside one fit by R's mmrm.

The first needs R, which has the data. The second needs antidepressant.csv in TRIAL_DATA.
"""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import gapfit as gf
from benchmarks.timing import HERE, medians, r_seconds, seconds
from gapfit.trials.estimand import ASSUMPTIONS
from studies.published_trials import ANTIDEPRESSANT_DESIGN

SCRIPT = HERE / "mmrm.R"
BCVA_DESIGN = {
    "id": "USUBJID",
    "visit": "AVISIT",
    "visits": [f"VIS{number:02}" for number in range(1, 11)],
    "variables": {"RACE": {}, "BCVA_BL": {}, "BCVA_CHG": {"visits": "all"}},
    "stages": [{"treatment": "ARMCD", "options": ["TRT", "CTL"]}],
    "outcome": {"value": "BCVA_CHG_VIS10", "adjust": ["RACE", "BCVA_BL"]},
}


def bcva_data():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["Rscript", SCRIPT, "export", file := Path(folder, "bcva.csv")], check=True)
        return pd.read_csv(file)


def one_mmrm(data):
    gf.trial(data, BCVA_DESIGN, method="mmrm", df="satterthwaite").contrasts()


def five_assumptions(data):
    for assume in ASSUMPTIONS:
        options = {"method": "conditional-mean", "assume": assume, "reference": "PLACEBO"}
        gf.trial(data, ANTIDEPRESSANT_DESIGN, **options).contrasts()


def run():
    jobs = []
    if shutil.which("Rscript"):
        jobs.append(("MMRM of bcva_data", "bcva", one_mmrm, bcva_data(), 1))
    if folder := os.environ.get("TRIAL_DATA"):
        data = pd.read_csv(Path(folder, "antidepressant.csv"))
        jobs.append(
            ("Five assumptions, against five fits", "antidepressant", five_assumptions, data, 5)
        )
    for name, job, analyse, data, fits in jobs:
        analyse(data)  # loads the libraries
        in_r = partial(r_seconds, job, data, script=SCRIPT)
        ours, one_fit = medians(3, partial(seconds, analyse, data), in_r)
        r = fits * one_fit
        yield {"Job": name, "gapfit": ours, "mmrm": r, "Times faster": r / ours}
