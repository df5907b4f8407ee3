from typing import Annotated

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Missing, Modelling, ResamplingOptions
from gapfit.cli.output import (
    MIN_CELL,
    Destination,
    Force,
    MinCell,
    check_outputs,
    save_figure,
    show,
)
from gapfit.cli.reading import Reading
from gapfit.data.outputs import PLOT, REPORT

_USUAL: tuple[Missing, ...] = ("multiple", "mean", "indicator", "pattern")


def compare(
    file: str,
    /,
    *formulas: str,
    missing: Annotated[
        tuple[Missing, ...], Parameter(consume_multiple=True, show_default=False)
    ] = (),
    report: Destination = None,
    plot: Destination = None,
    modelling: Modelling = Modelling(),
    resampling: ResamplingOptions = ResamplingOptions(),
    min_cell: MinCell = MIN_CELL,
    force: Force = False,
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Validate several strategies or formulas on the same resamples and patients.

    Args:
        file: The data, with a row for each patient.
        formulas: One model, or several of the same outcome.
        missing: The strategies. The first is the reference. By default multiple, and for one
            formula also mean, indicator and pattern.
        report: Write an HTML report here.
        plot: Save the plot of differences here, as PNG, SVG or PDF.
        json: Print the result as JSON.
    """
    check_outputs((REPORT, report), (PLOT, plot), inputs=[file], force=force, json=json)
    data = reading.read(file)
    strategies, models = missing or _USUAL[: 1 if formulas[1:] else None], {}
    for number, formula in enumerate(formulas, 1):
        for strategy in strategies:
            name = [f"model {number}"] * (len(formulas) > 1) + [strategy] * (len(strategies) > 1)
            models[", ".join(name)] = modelling.suited_to(strategy).model(formula, strategy, data)
    result = gapfit.compare(models, data, **resampling.options())
    show(result, json)
    if plot:
        save_figure(result.plot(), plot, force)
    if report:
        result.report(report, min_cell=min_cell, force=force)
