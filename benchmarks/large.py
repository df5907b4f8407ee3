"""A registry of 100,000 rows, with 24 numbers and six categories, and default settings."""

from benchmarks.registry import ordinary_registry
from benchmarks.timing import beside, job_figures, release_figures


def run(rows=100_000):
    data = ordinary_registry(rows, numbers=24, categories=6)
    ours, release = job_figures("fit", data), release_figures("fit", data)
    yield beside("fit, seconds", ours["seconds"], "the release", release["seconds"], "8 at least")

    ours = job_figures("validate", data)
    name = f"validate with its {ours['resamples']} resamples, seconds"
    yield beside(name, ours["seconds"], "the release's fit", release["seconds"], "1 at least")
    yield beside("Its peak MB", ours["peak"], "the limit", 2000.0, "1 at least")
