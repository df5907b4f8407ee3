from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Repeated, deltas
from gapfit.cli.output import MIN_CELL, Destination, Force, MinCell, check_outputs, show_page
from gapfit.cli.reading import Reading, typed
from gapfit.data.outputs import REPORT
from gapfit.errors import DataError, SettingError, require_count

if TYPE_CHECKING:
    import pandas as pd

    from gapfit.api.trial import TrialResult
    from gapfit.data.source import Source
    from gapfit.data.writing import Rows, TableFile


def trial(
    file: str,
    design: str,
    /,
    *,
    check: bool = False,
    imputations: Annotated[int, Parameter(alias="-m")] = 25,
    variance: Literal["rubin", "bootstrap"] = "rubin",
    resamples: int = 200,
    assume: Literal["MAR", "jump-to-reference", "copy-reference"] = "MAR",
    reference: str | None = None,
    delta: Repeated = (),
    tipping: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    report: Destination = None,
    output: Annotated[Destination, Parameter(alias="-o")] = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    min_cell: MinCell = MIN_CELL,
    force: Force = False,
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Impute a trial with dropout, and estimate the mean outcome under each treatment regime.

    Args:
        file: The data, in wide or long form.
        design: The trial's design, as TOML.
        check: Only list the patients whose paths are impossible under the design.
        imputations: How many imputations.
        variance: Rubin's rules, or bootstrap then impute.
        resamples: How many bootstrap samples.
        assume: What happens after dropout.
        reference: The arm to jump to or to copy.
        delta: Shift values after dropout, such as score=5 or "score=5 if arm == 'drug'".
        tipping: Shifts to try on the first contrast, such as "2,4,6 if arm == 'drug'".
        report: Write an HTML report here.
        output: Write the completed tables here, numbered by .imp, as CSV, TSV, Excel or Parquet.
        seed: The same seed gives the same numbers.
        jobs: How many cores to use (all by default).
        scheduler: The address of a Dask scheduler to do the work on.
        json: Print the result as JSON.
    """
    from gapfit.data.writing import TableFile
    from gapfit.report.page import Page
    from gapfit.report.trial import row_records, tipping_cells

    completed = TableFile(output or "", "table of a trial's imputations", _are_completed, force)
    outputs = (REPORT, report), (completed.output, output)
    check_outputs(*outputs, inputs=[file, design], force=force, json=json)
    shifts, _, where = (tipping or "").partition(" if ")
    try:
        amounts = [float(shift) for shift in shifts.split(",") if shift]
    except ValueError:
        raise SettingError(f"--tipping cannot be {tipping!r}; write it like 2,4,6.") from None
    source = reading.source(file)
    data = typed(source)
    if check:
        wrong = gapfit.check_trial(data, design)
        lines = [f"{who} {problem}" for who, problem in wrong.itertuples(index=False)]
        page = Page(lines or ["Every path is possible."], ())
        show_page(page, {"impossible": wrong.to_dict("records")} if json else None)
        if lines:
            raise DataError(
                f"{wrong['patient'].nunique()} paths are impossible; "
                "correct the data or the design."
            )
        return
    if output:
        _require_room(completed, data, design, imputations)
    result = gapfit.trial(
        data,
        design,
        m=imputations,
        variance=variance,
        resamples=resamples,
        assume=assume,
        reference=reference,
        delta=deltas(delta),
        seed=seed,
        jobs=jobs,
        client=scheduler,
    )
    page, printed, table = result.page(), result.to_dict() if json else {}, None
    if amounts:
        table = result.tipping_point(amounts, where=where or None)
        page = Page([*page.blocks, tipping_cells(result, table)], page.notices)
        printed["tipping_point"] = row_records(table)
    show_page(page, printed if json else None)
    if report:
        result.report(report, tipping_point=table, min_cell=min_cell, force=force)
    if output:
        _write_completed(completed, result, source, data)


def _require_room(file: "TableFile", data: "pd.DataFrame", design: str, imputations: int) -> None:
    from gapfit.api.imputations import require_unlabelled
    from gapfit.data.column_names import find_column
    from gapfit.trials.design import as_design

    require_unlabelled(data, [".imp"])
    require_count("m", imputations, least=2)
    identifier = as_design(design).id
    patients = find_column(data, identifier).nunique() if identifier else len(data)
    file.require_room(imputations * patients, len(data.columns) + 1)


def _write_completed(
    file: "TableFile", result: "TrialResult", source: "Source", data: "pd.DataFrame"
) -> None:
    from gapfit.data.verbatim import decimal_of, text_of, with_typed_cells
    from gapfit.trials.typed_cells import wide_text

    frames = (frame.assign(**{".imp": n}) for n, frame in enumerate(result.imputations(), 1))
    text = wide_text(text_of(source), data, result.layout)
    decimal = decimal_of(source)
    file.write(
        with_typed_cells(frames, result.layout.frame, text, decimal, file.has_types), decimal
    )


def _are_completed(rows: "Rows") -> bool:
    return list(rows[0].items())[-1] == (".imp", "1")
