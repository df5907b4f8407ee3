"""Seconds for each command and for its library call, with 20 resamples, on all cores."""

import tempfile
from functools import partial
from pathlib import Path

import gapfit as gf
from benchmarks.registry import registry
from benchmarks.timing import command_seconds, seconds

FORMULA = "died ~ ."
DESIGN = Path(gf.__file__).parent / "trials" / "simulated.toml"


def jobs(rows, folder):
    """Each command's arguments, and the same work in the library."""
    file, saved, out, visits = (folder / name for name in ("a.csv", "m.json", "b.csv", "t.csv"))
    (data := registry(rows)).to_csv(file, index=False)
    (trial := gf.simulate_trial(rows)[0]).to_csv(visits, index=False)
    fitted = (model := gf.Model(FORMULA)).fit(data)
    few, rivals = ["--resamples", 20], ["--missing", "multiple", "--missing", "mean"]
    models = {name: gf.Model(FORMULA, missing=name) for name in ("multiple", "mean")}
    return {
        "describe": ([file], partial(gf.describe, data)),
        "impute": ([file, "-m", 5, "-o", out], partial(gf.impute, data, 5)),
        "validate": ([file, FORMULA, *few], partial(gf.validate, model, data, resamples=20)),
        "compare": (
            [file, FORMULA, *few, *rivals],
            partial(gf.compare, models, data, resamples=20),
        ),
        "fit": ([file, FORMULA, "-o", saved], partial(model.fit, data)),
        "predict": ([saved, file, "-o", folder / "c.csv"], partial(fitted.predict, data)),
        "evaluate": ([saved, file], partial(gf.evaluate, fitted, data)),
        "trial": ([visits, DESIGN, "-m", 2], partial(gf.trial, trial, DESIGN, m=2)),
    }


def run():
    table = {}
    for rows in (500, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            for name, (arguments, call) in jobs(rows, Path(folder)).items():
                row = table.setdefault(name, {"Command": f"`{name}`"})
                if len(row) == 1:
                    str(call())  # loads the kernels
                row[f"Library, {rows:,} rows"] = seconds(lambda call=call: str(call()))
                row[f"Command, {rows:,} rows"] = command_seconds(name, *arguments)
    yield from table.values()
