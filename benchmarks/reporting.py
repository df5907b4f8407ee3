"""The cost of a report, and of a two-stage interval, beside a default validation of 800 rows."""

import tempfile
from functools import partial
from pathlib import Path

import gapfit as gf
from benchmarks.timing import REFERENCE, medians, seconds


def run():
    data = gf.read(REFERENCE / "five_missing.csv")
    validate = partial(gf.validate, gf.Model("y ~ ."), data, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        report = partial(seconds, validate().report, Path(folder, "report.html"))
        for jobs in (1, 2):
            ordinary, ours = medians(3, partial(seconds, validate, jobs=jobs), report)
            name = f"Report; validation on {jobs} of the cores"
            yield {"Job": name, "Seconds": ours, "Validation": ordinary, "Ratio": ours / ordinary}
    ours = seconds(validate, interval="two-stage", outer=200) / 201
    name = "Two-stage, 200 by 200, for each 200 resamples"
    yield {"Job": name, "Seconds": ours, "Validation": ordinary, "Ratio": ours / ordinary}
