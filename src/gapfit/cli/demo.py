import sys

import gapfit
from gapfit.cli.options import Missing, Modelling, Reporting, Resampling

FORMULA = "dead_4y ~ age + edema + log(bili) + rcs(albumin, 3) + chol + copper"


def demo(
    *,
    missing: Missing = "multiple",
    modelling: Modelling = Modelling(),
    resampling: Resampling = Resampling(),
    reporting: Reporting = Reporting(),
) -> None:
    """Validate a model of death within four years on the bundled PBC cohort.

    Args:
        missing: The strategy for missing predictors.
    """
    print(
        "The Mayo Clinic primary biliary cholangitis cohort (Dickson et al. 1989).\n"
        "Death within four years is a teaching outcome: it leaves out patients censored earlier.\n",
        file=sys.stderr,
    )
    data = gapfit.example("pbc")
    reporting.check(data)
    reporting.show(gapfit.validate(modelling.model(FORMULA, missing), data, **resampling.options()))
