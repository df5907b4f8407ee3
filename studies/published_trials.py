"""Published analyses of three trials. Set TRIAL_DATA to a folder with their files.

codiacs.csv is from the R package SMARTAR, adhd_smart.csv from Michigan's d3center,
and antidepressant.csv from the R package rbmi.
"""

import os
from pathlib import Path

import numpy as np

import gapfit as gf
from studies.checks import Check, Skipped

FILES = "codiacs.csv", "adhd_smart.csv", "antidepressant.csv"
CODIACS = {
    "mean": [6.27, 3.33, 10.69, 7.76, 15.45, 9.46, 14.23, 8.24],
    "se": [1.11, 1.24, 0.64, 1.09, 6.03, 1.01, 6.08, 1.13],
}
ADHD = {"mean": [2.9664, 3.8330, 2.1713, 2.6660], "se": [0.2609, 0.2397, 0.2741, 0.2159]}
ADHD_DESIGN = {
    "outcome": {"value": "Y2"},
    "variables": {"R": {"at": 1}, "Y2": {"at": 2}},
    "stages": [
        {"treatment": "A1", "options": [1, -1]},
        {"treatment": "A2", "options": [1, -1], "time": 1, "when": "R == 0"},
    ],
}
ANTIDEPRESSANT_DESIGN = {
    "id": "PATIENT",
    "visit": "VISIT",
    "outcome": {"value": "CHANGE_7", "adjust": ["BASVAL"]},
    "variables": {"BASVAL": {}, "CHANGE": {"visits": [4, 5, 6, 7]}},
    "stages": [{"treatment": "THERAPY", "options": ["PLACEBO", "DRUG"]}],
}


def run():
    if not (folder := os.environ.get("TRIAL_DATA")):
        raise Skipped("TRIAL_DATA is not set")
    if absent := [file for file in FILES if not Path(folder, file).is_file()]:
        raise Skipped(f"{folder} lacks {', '.join(absent)}")
    codiacs = Path(__file__).parent.parent / "examples" / "codiacs.toml"
    for name, design, published, digits in [
        ("codiacs", codiacs, CODIACS, 2),
        ("adhd_smart", ADHD_DESIGN, ADHD, 4),
    ]:
        found = gf.trial(Path(folder, f"{name}.csv"), design).summary()
        for column, values in published.items():
            differ = np.count_nonzero(found[column].round(digits) != values)
            yield Check(f"{name}: {column}s that differ in a printed digit", differ, 0, 0, 0)
    jump = {"assume": "jump-to-reference", "reference": "PLACEBO", "variance": "bootstrap"}
    data = Path(folder, "antidepressant.csv")
    effect = (
        gf.trial(data, ANTIDEPRESSANT_DESIGN, m=2000, resamples=2000, **jump).contrasts().iloc[0]
    )
    yield Check("jump to reference: effect (2.126)", effect.estimate, 0.01, 2.116, 2.136)
    yield Check("its bootstrap SE (0.858 by the jackknife)", effect.se, 0.015)
