"""The validation of van Geloven et al. (2022), to its printed digits.

It needs `geloven_development.csv` and `geloven_validation.csv` in the folder named by TRIAL_DATA.
"""

import os
from pathlib import Path

import pandas as pd

import gapfit as gf
from studies.checks import Check, Skipped

PRINTED = {
    "C": "0.70974",
    "AUC": "0.71491",
    "Brier": "0.087295",
    "Brier_scaled": "0.056828",
    "O/E": "0.80598",
    "CITL": "-0.15093",  # their intercept, which has the slope held at 1
    "Slope": "1.21753",
    "net benefit at 20%": "0.01375",
}


def run(cohorts=None):
    folder = Path(os.environ.get("TRIAL_DATA", "."))
    files = [folder / f"geloven_{part}.csv" for part in ("development", "validation")]
    if not all(file.exists() for file in files):
        raise Skipped("TRIAL_DATA does not name a folder with van Geloven's two cohorts.")
    development, validation = map(pd.read_csv, files)
    model = gf.Model("Surv(time, status_num) ~ age + size + ncat + hr_status", event=1, horizon=5)
    result = gf.evaluate(model.fit(development), validation)
    found = result.summary()["estimate"].to_dict()
    found["net benefit at 20%"] = result.decision_curve([0.2])["estimate"].item()
    for name, printed in PRINTED.items():
        half = 0.5 * 10 ** -len(printed.split(".")[1])
        value = float(printed)
        yield Check(f"van Geloven: {name}", found[name], 0.0, value - half, value + half)
