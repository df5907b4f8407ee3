import json as json_text
from typing import Annotated

from cyclopts import Parameter

import gapfit
from gapfit.cli.output import check_destination
from gapfit.cli.reading import Reading
from gapfit.errors import DataError

_ROWS_AT_ONCE = 50_000


def predict(
    model: str,
    file: str,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", allow_leading_hyphen=True)] = "-",
    horizon: float | None = None,
    details: bool = False,
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Write the file's columns as they were typed, and then each patient's risk.

    Args:
        model: A model file, from gapfit fit.
        file: The new patients. A blank is a missing value.
        output: The CSV file to write, or - for standard output.
        horizon: For a time to event, another time to give the risk by.
        details: Add what is missing, the range of risk once it is measured, and what to measure.
        json: Write a list of JSON objects.
    """
    from gapfit.data.frames import loose
    from gapfit.data.writing import opened, write_csv

    check_destination(output, model, file)
    fitted, source = gapfit.load(model), reading.source(file)
    needed = {loose(column.name) for column in fitted.columns}
    absent = needed - set(map(loose, source.names))  # then the error can name a near spelling
    patients = source.typed(lambda name: bool(absent) or loose(name) in needed)
    added = fitted.predict(patients, horizon=horizon, details=details)
    added = added if details else added.to_frame()
    if clash := set(added) & set(source.names):
        raise DataError(f"The file already has a column {min(clash)!r}; rename or remove it.")
    starts = range(0, len(added), _ROWS_AT_ONCE)
    parts = (source.as_given(slice(s, s + _ROWS_AT_ONCE)).join(added) for s in starts)
    with opened(output) as stream:
        if not json:
            return write_csv(parts, stream)
        for number, part in enumerate(parts):
            rows = part.astype(object).where(part.notna(), None).to_dict("records")
            stream.write("[,"[number > 0] + json_text.dumps(rows, default=str)[1:-1])
        return print("]", file=stream)
