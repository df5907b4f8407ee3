import gapfit
from gapfit.cli.options import Types, declared_types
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


def describe(
    file: str,
    /,
    *,
    plot: Destination = None,
    report: Destination = None,
    type: Types = (),
    min_cell: MinCell = MIN_CELL,
    force: Force = False,
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Show how much is missing, in what patterns, and what the gaps are related to.

    Args:
        file: The data: CSV, Excel, Parquet, SPSS, Stata or SAS.
        plot: Save the pattern plot here, as PNG, SVG or PDF.
        report: Write an HTML report here.
        json: Print the result as JSON.
    """
    check_outputs((REPORT, report), (PLOT, plot), inputs=[file], force=force, json=json)
    description = gapfit.describe(reading.read(file), types=declared_types(type))
    if plot:
        save_figure(description.plot(), plot, force)
    if report:
        description.report(report, min_cell=min_cell, force=force)
    show(description, json)
