from typing import Annotated

from cyclopts import Parameter

from gapfit.cli.options import Missing, Modelling
from gapfit.cli.output import check_destination, show_page
from gapfit.cli.reading import Reading


def fit(
    file: str,
    formula: str,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o")],
    missing: Missing = "multiple",
    allow_patient_rows: bool = False,
    seed: int = 1,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Fit a model to all the data, and save it as a file that holds no patient rows.

    Args:
        file: The data, with a row for each patient.
        formula: The model, such as "died ~ age + log(bili) + rcs(albumin, 3)".
        output: The model file to write.
        missing: The strategy for missing predictors.
        allow_patient_rows: Save stacked imputation with the real rows that it needs.
        seed: With the seed of a validation, this is the very model that it describes.
        json: Print the coefficients as JSON.
    """
    from gapfit.report import fitted as report

    check_destination(output, file)
    data = reading.read(file)
    fitted = modelling.model(formula, missing, data).fit(data, seed=seed)
    fitted.save(output, allow_patient_rows=allow_patient_rows)
    show_page(report.page(fitted), report.as_data(fitted) if json else None)
