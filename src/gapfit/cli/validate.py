from gapfit.cli.options import Modelling, Reading, Resampling


def validate(
    file: str,
    formula: str,
    /,
    *,
    modelling: Modelling = Modelling(),
    resampling: Resampling = Resampling(),
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Estimate how a risk model will perform on new patients, gaps included.

    Args:
        file: A CSV file with a row for each patient.
        formula: The model, such as "died ~ age + log(bili) + rcs(albumin, 3)".
        json: Print the result as JSON.
    """
    resampling.validate(modelling.model(formula), reading.read(file), json)
