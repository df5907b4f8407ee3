import gapfit
from gapfit.cli.options import Missing, Modelling, Reporting, ResamplingOptions
from gapfit.cli.reading import Reading


def validate(
    file: str,
    formula: str,
    /,
    *,
    missing: Missing = "multiple",
    modelling: Modelling = Modelling(),
    resampling: ResamplingOptions = ResamplingOptions(),
    reporting: Reporting = Reporting(),
    reading: Reading = Reading(),
) -> None:
    """Estimate how a model will perform on new patients, gaps included.

    Args:
        file: The data, with a row for each patient.
        formula: The model, such as "died ~ age + log(bili) + rcs(albumin, 3)".
        missing: The strategy for missing predictors.
    """
    reporting.check_outputs(inputs=[file])
    data = reading.read(file)
    reporting.check_columns(data)
    reporting.show(
        gapfit.validate(modelling.model(formula, missing, data), data, **resampling.options())
    )
