import sys
from dataclasses import replace

from cyclopts import App

import gapfit
from gapfit.cli.options import Missing, Modelling, Reporting, ResamplingOptions
from gapfit.cli.output import Destination, Force, check_outputs, show
from gapfit.data.outputs import REPORT

FOUR_YEARS = 1461
FORMULA = "Surv(days, status) ~ age + edema + log(bili) + rcs(albumin, 3) + chol + copper"

app = App(name="demo")


@app.default
def demo(
    *,
    missing: Missing = "multiple",
    modelling: Modelling = Modelling(),
    resampling: ResamplingOptions = ResamplingOptions(),
    reporting: Reporting = Reporting(),
) -> None:
    """Validate a Cox model of death within four years on the bundled PBC cohort.

    Args:
        missing: The strategy for missing predictors.
    """
    reporting.check_outputs(inputs=[])
    print(
        "The Mayo Clinic primary biliary cholangitis cohort (Dickson et al. 1989).\n"
        "The event is death, and a liver transplant competes with it.\n",
        file=sys.stderr,
    )
    data = gapfit.example("pbc-competing")
    modelling = replace(modelling, horizon=modelling.horizon or (FOUR_YEARS,))
    modelling = replace(modelling, event=modelling.event or "death")
    reporting.check_columns(data)
    model = modelling.model(FORMULA, missing, data)
    reporting.show(gapfit.validate(model, data, **resampling.options()))


@app.command
def trial(
    *, report: Destination = None, seed: int = 1, force: Force = False, json: bool = False
) -> None:
    """Estimate treatment regimes in a simulated trial shaped like CATIE, beside their true means.

    Args:
        report: Write an HTML report here.
        seed: For the simulation and the imputations.
        json: Print the result as JSON.
    """
    from gapfit.report.trial import WithTruth

    check_outputs((REPORT, report), inputs=[], force=force, json=json)
    print("This trial is simulated. It says nothing about the real drugs.\n", file=sys.stderr)
    result = gapfit.trial(*gapfit.simulate_trial(seed=seed), seed=seed)
    show(WithTruth(result, gapfit.true_regime_means(20_000)), json)
    if report:
        result.report(report, force=force)
