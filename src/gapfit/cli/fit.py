from typing import Annotated

from cyclopts import Parameter

from gapfit.cli.options import Missing, Modelling, cluster_of
from gapfit.cli.output import MIN_CELL, Force, MinCell, check_outputs, show_page
from gapfit.cli.reading import Reading
from gapfit.data.outputs import MODEL


def fit(
    file: str,
    formula: str,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", allow_leading_hyphen=True)],
    missing: Missing = "multiple",
    allow_patient_rows: bool = False,
    seed: int = 1,
    jobs: int | None = None,
    cluster: str | None = None,
    no_cluster: bool = False,
    min_cell: MinCell = MIN_CELL,
    force: Force = False,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Fit a model to all the data, and save it as a file that holds no patient rows.

    Args:
        file: The data, with a row for each patient.
        formula: The model, such as "died ~ age + log(bili) + rcs(albumin, 3)".
        output: The model file to write, or - for standard output.
        missing: The strategy for missing predictors.
        allow_patient_rows: Save stacked imputation with the real rows that it needs.
        seed: With the seed of a validation, this is the very model that it describes.
        jobs: How many cores to use (all by default).
        cluster: A column of sites, schools or patients, for imputation and standard errors to
            allow for. By default, a patient's identifier that repeats.
        no_cluster: Take every row for a different patient's.
        json: Print the coefficients as JSON.
    """
    from gapfit.report import fitted as report

    check_outputs((MODEL, output), inputs=[file], force=force, json=json)
    data = reading.read(file)
    model = modelling.model(formula, missing, data)
    fitted = model.fit(
        data, seed=seed, cluster=cluster_of(cluster, no_cluster), min_cell=min_cell, jobs=jobs
    )
    fitted.save(output, force=force, allow_patient_rows=allow_patient_rows, min_cell=min_cell)
    show_page(report.page(fitted), report.as_data(fitted) if json else None)
