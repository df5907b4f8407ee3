"""python -m benchmarks.jobs JOB FILE prints the figures of one job on one table, as JSON.

Release 0.1.0 runs this file too, so it uses only what both versions have.
"""

import argparse
import json
import time
import warnings

import pandas as pd

import gapfit as gf
from benchmarks.timing import seconds

FORMULA = "died ~ ."
REHEARSAL_ROWS = 1000


def fit(data):
    model = gf.Model(FORMULA)
    model.fit(data.head(REHEARSAL_ROWS))  # loads the kernels
    return {"seconds": seconds(model.fit, data)}


def validate(data):
    model = gf.Model(FORMULA)
    few = {"method": "boot_optimism", "resamples": 2, "progress": False}
    gf.validate(model, data.head(REHEARSAL_ROWS), **few).summary()  # loads the kernels
    started = time.perf_counter()
    result = gf.validate(model, data, progress=False)
    concordance = result.summary().loc["C"]
    return {
        "seconds": time.perf_counter() - started,
        "resamples": result.resamples,
        "C": concordance["corrected"],
        "mc_error": concordance["mc_error"],
    }


def boosting(data):
    from sklearn.ensemble import HistGradientBoostingClassifier

    few, short = data.head(REHEARSAL_ROWS), HistGradientBoostingClassifier(max_iter=2)
    gf.Model(FORMULA, learner=short).fit(few).predict(few)  # loads the kernels
    started = time.perf_counter()
    fitted = gf.Model(FORMULA, learner=HistGradientBoostingClassifier()).fit(data)
    fitting = time.perf_counter() - started
    return {"fit": fitting, "fit and predictions": fitting + seconds(fitted.predict, data)}


JOBS = {"fit": fit, "validate": validate, "boosting": boosting}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", gf.GapfitWarning)
    print(json.dumps(JOBS[arguments.job](pd.read_csv(arguments.file))))
