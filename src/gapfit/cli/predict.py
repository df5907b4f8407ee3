import re
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Horizons
from gapfit.cli.output import Force, check_outputs
from gapfit.cli.reading import Reading, typed
from gapfit.errors import DataError

if TYPE_CHECKING:
    from gapfit.data.writing import Rows

_DETAILS = {"missing", "lower", "upper", "measure_next", "narrows_by", "warning"}
_UNROUNDED = re.compile("[0-9]{10}")


def predict(
    model: str,
    file: str,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", allow_leading_hyphen=True)] = "-",
    horizon: Horizons = (),
    details: bool = False,
    jobs: int | None = None,
    force: Force = False,
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Write the file's columns as they were typed, and then each patient's risk.

    Args:
        model: A model file, from gapfit fit.
        file: The new patients. A blank is a missing value.
        output: The file to write, as CSV, TSV, Excel, Parquet or JSON, or - for standard output.
        horizon: For a time to event, another time to give the risk by. Repeatable.
        details: Add what is missing, the range of risk once it is measured, and what to measure.
        jobs: How many cores to use (all by default).
        json: Write a list of JSON objects.
    """
    import pyarrow as pa

    from gapfit.data.values import loose
    from gapfit.data.verbatim import as_arrow, decimal_of, passed_through
    from gapfit.data.writing import ENDINGS, TableFile

    fitted = gapfit.load(model)
    fitted = fitted.at(horizon) if horizon else fitted
    needed = {loose(column.name) for column in fitted.columns}
    table = TableFile(
        output,
        "JSON list of predictions" if json else "table of predictions",
        partial(_are_predictions, heading=fitted.outcome.heading, predictors=needed),
        force,
        (".json", "") if json else (*ENDINGS, ".json"),
    )
    check_outputs((table.output, output), inputs=[model, file], force=force, json=False)
    source = reading.source(file).with_blank_patients(needed)
    absent = needed - set(map(loose, source.names))  # then the error can name a near spelling
    patients = typed(source, lambda name: bool(absent) or loose(name) in needed)
    table.require_room(len(patients), len(source.names) + 1)
    added = fitted.predict(patients, details=details, jobs=jobs)
    if fitted.outcome.outputs > 1:
        added = added.add_prefix(f"{fitted.outcome.heading}_")
    elif not details:
        added = added.to_frame()
    if clash := set(added) & set(source.names):
        raise DataError(f"The file already has a column {min(clash)!r}; rename or remove it.")
    columns = passed_through(source, table.has_types)
    columns |= {name: as_arrow(series) for name, series in added.items()}
    table.write([pa.table(columns)], decimal_of(source))


def _are_predictions(rows: "Rows", heading: str, predictors: Collection[str]) -> bool:
    """The model's columns, and last the prediction, with more digits than anyone would type."""
    from gapfit.data.values import loose

    names = [str(name) for name in rows[0]]
    risks = [name for name in names if re.fullmatch(rf"{heading}(_[0-9.]+)?", name)]
    if not risks:
        return False
    first = names.index(heading if heading in risks else risks[0])
    return (
        set(predictors) <= {loose(name) for name in names[:first]}
        and set(names[first:]) <= _DETAILS.union(risks)
        and any(_UNROUNDED.search(str(row[names[first]])) for row in rows)
    )
