import gapfit
from gapfit.cli.options import Types, declared_types
from gapfit.cli.output import check_destination, check_report, save_figure, show
from gapfit.cli.reading import Reading


def describe(
    file: str,
    /,
    *,
    plot: str | None = None,
    report: str | None = None,
    type: Types = (),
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
    check_destination(plot, file)
    check_report(report, file)
    description = gapfit.describe(reading.read(file), types=declared_types(type))
    if plot:
        save_figure(description.plot(), plot)
    if report:
        description.report(report)
    show(description, json)
