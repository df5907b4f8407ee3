"""An ordinary registry of 5,000 rows, with 15 numbers and five categories of five levels."""

from functools import partial

from benchmarks.imputation import time_gapfit
from benchmarks.registry import ordinary_registry
from benchmarks.timing import beside, job_figures, medians, r_seconds, release_figures


def run(rows=5000):
    data = ordinary_registry(rows)
    ours, release = job_figures("validate", data), release_figures("validate", data)
    for name, figure, target in [
        ("Default validate, seconds", "seconds", "20 at least"),
        ("Its Monte Carlo error of C", "mc_error", "1 at least"),
        ("Its corrected C", "C", "-"),
        ("Its resamples", "resamples", "-"),
    ]:
        yield beside(name, ours[figure], "the release", release[figure], target)

    time_gapfit(data.head(1000))  # loads the kernels
    (imputing,) = medians(5, partial(time_gapfit, data))
    name = "impute, m = 5, five iterations, one thread, seconds"
    yield beside(name, imputing, "mice", r_seconds("impute", data), "250 at least")
