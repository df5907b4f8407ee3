"""The same coefficients from complete cases, plain imputation, mice and release 0.1.0.

mice needs Rscript on the PATH, and the release needs RELEASE_PYTHON to name a Python that has it.
"""

import os
import shutil
import subprocess
import tempfile
from io import StringIO
from pathlib import Path

import pandas as pd

import gapfit as gf
from studies.compatible import checks, cohort, summary
from studies.curved_designs import DESIGNS

COHORTS = 100
CHOSEN = [design for design in DESIGNS if design[1::2] == ("skewed", "outcome")]
# Each takes a file of numbered cohorts and a formula, and prints their coefficients in order.
RELEASE = """
import sys, gapfit as gf, pandas as pd
found = {}
for number, data in pd.read_csv(sys.argv[1]).groupby("cohort"):
    horizon = data.time.median() if "time" in data else None
    found[number] = gf.Model(sys.argv[2], horizon=horizon).fit(data).summary()
print(pd.concat(found, names=["cohort", "term"]).to_csv())
"""
MICE = r"""
suppressMessages({library(mice); library(survival)}); set.seed(1)
given <- commandArgs(TRUE); all <- read.csv(given[1])
formula <- sub("rcs(x, [-1, 0, 1])", "x + bend(x)", given[2], fixed = TRUE)
bend <- function(x) (pmax(x + 1, 0)^3 - 2 * pmax(x, 0)^3 + pmax(x - 1, 0)^3) / 4
found <- lapply(split(all, all$cohort), function(data) {
  is_cox <- "time" %in% names(data); number <- data$cohort[1]; data$cohort <- NULL
  if (is_cox) data$time <- nelsonaalen(data, time, y)
  fits <- lapply(complete(mice(data, printFlag = FALSE), "all"), function(table) {
    family <- if (length(unique(table$y)) == 2) binomial else gaussian
    if (is_cox) coxph(as.formula(formula), table) else glm(as.formula(formula), family, table)
  })
  pooled <- summary(pool(fits), conf.int = TRUE)
  data.frame(cohort = number, term = sub("bend(x)", "x'", pooled$term, fixed = TRUE),
             estimate = pooled$estimate, lower = pooled$`2.5 %`, upper = pooled$`97.5 %`)
})
write.csv(do.call(rbind, found), row.names = FALSE)
"""


def from_program(command, script, cohorts, formula):
    with tempfile.TemporaryDirectory() as folder:
        source, file = Path(folder, "script"), Path(folder, "cohorts.csv")
        source.write_text(script)
        pd.concat(cohorts, keys=range(len(cohorts)), names=["cohort"]).droplevel(1).to_csv(file)
        printed = subprocess.run(
            [command, source, file, formula], capture_output=True, text=True, check=True
        )
    found = pd.read_csv(StringIO(printed.stdout), index_col="term")
    return [rows for _, rows in found.groupby("cohort")]


def run(designs=CHOSEN, count=COHORTS):
    ours = {
        "default": "multiple",
        "plain imputation": gf.MultipleImputation(compatible=False),
        "complete cases": "complete-case",
    }
    others = {
        "release 0.1.0": (os.environ.get("RELEASE_PYTHON"), RELEASE),
        "mice": (shutil.which("Rscript"), MICE),
    }
    for design in designs:
        cohorts = [cohort(design, seed) for seed in range(count)]
        found = {
            name: [
                summary(design, data, seed, missing=missing) for seed, data in enumerate(cohorts)
            ]
            for name, missing in ours.items()
        }
        for name, (command, script) in others.items():
            if command:
                found[name] = from_program(command, script, cohorts, design.formula)
        for name, summaries in found.items():
            label = f"{design.term}, {design.outcome}, {name}"
            yield from checks(label, design.truth, summaries, has_targets=False)
