import sys

import gapfit
from gapfit.cli.options import Modelling, Resampling

FORMULA = "dead_4y ~ age + edema + log(bili) + rcs(albumin, 3) + chol + copper"


def demo(
    *,
    modelling: Modelling = Modelling(),
    resampling: Resampling = Resampling(),
    json: bool = False,
) -> None:
    """Validate a model of death within four years on the bundled PBC cohort.

    Args:
        json: Print the result as JSON.
    """
    print(
        "The Mayo Clinic primary biliary cholangitis cohort (Dickson et al. 1989).\n"
        "Death within four years is a teaching outcome: it leaves out patients censored earlier.\n",
        file=sys.stderr,
    )
    resampling.validate(modelling.model(FORMULA), gapfit.example("pbc"), json)
