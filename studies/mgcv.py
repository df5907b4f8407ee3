"""The default calibration curve agrees with mgcv on cases that it was not built on. Needs R."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import gapfit as gf
from studies.checks import Check, Skipped

CASES = 300
TOLERANCES = {"Eavg": 0.003, "E50": 0.003, "E90": 0.01}
SCRIPT = """
for (case in split(read.csv(commandArgs(TRUE)[1]), ~case)) {
  fit <- mgcv::gam(y ~ s(qlogis(p), k = 10), family = binomial, data = case)
  gap <- abs(fitted(fit) - case$p)
  cat(mean(gap), quantile(gap, c(0.5, 0.9)), "\\n")
}
"""


def random_case(number):
    rng = np.random.default_rng([4, number])
    logit = rng.normal(rng.uniform(-2, 0), rng.uniform(0.5, 1.5), rng.integers(200, 1500))
    bend = rng.choice([0, 0, 0.15]) * logit**2 + rng.choice([0, 0, 0.5]) * np.sin(3 * logit)
    y = rng.random(logit.size) < expit(rng.uniform(0.6, 1.2) * logit + bend)
    return pd.DataFrame({"case": number, "y": y.astype(int), "p": expit(logit)})


def run():
    if not shutil.which("Rscript"):
        raise Skipped("Rscript is not on the PATH")
    if subprocess.run(
        ["Rscript", "-e", "library(mgcv)"], capture_output=True, check=False
    ).returncode:
        raise Skipped("R has no mgcv")
    cases = [random_case(number) for number in range(CASES)]
    with tempfile.TemporaryDirectory() as folder:
        script, file = Path(folder, "gam.R"), Path(folder, "cases.csv")
        script.write_text(SCRIPT)
        pd.concat(cases).to_csv(file, index=False)
        output = subprocess.run(["Rscript", script, file], capture_output=True, check=True).stdout
    theirs = np.loadtxt(output.splitlines())
    ours = np.array([gf.score(case.y, case.p)[list(TOLERANCES)] for case in cases])
    agree = (np.abs(ours - theirs) <= list(TOLERANCES.values())).all(axis=1)
    yield Check.of_mean(f"share of {CASES} cases with Eavg, E50 and E90 in tolerance", agree)
    yield Check.of_mean("Eavg less mgcv's", ours[:, 0] - theirs[:, 0])
