from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Repeated
from gapfit.cli.output import MIN_CELL, Destination, Force, MinCell, check_outputs, show_page
from gapfit.cli.reading import Reading, typed
from gapfit.cli.trial_options import FurtherTables, contrasts, deltas
from gapfit.data.outputs import REPORT
from gapfit.errors import DataError, SettingError, require_count

if TYPE_CHECKING:
    import pandas as pd

    from gapfit.api.trial import TrialResult
    from gapfit.data.source import Source
    from gapfit.data.writing import Rows, TableFile

Assumption = Literal["MAR", "jump-to-reference", "copy-reference", "copy-increments", "last-mean"]


def trial(
    file: str,
    design: str,
    /,
    *,
    check: bool = False,
    method: Literal["imputation", "mmrm", "conditional-mean"] = "imputation",
    versus: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    contrast: Annotated[Repeated, Parameter(allow_leading_hyphen=True)] = (),
    arms_only: bool = False,
    imputations: Annotated[int, Parameter(alias="-m")] = 25,
    variance: Literal["rubin", "bootstrap"] = "rubin",
    resamples: int = 200,
    df: Literal["kenward-roger", "satterthwaite"] = "kenward-roger",
    covariance: Literal["unstructured", "toeplitz", "ar1", "compound-symmetry"] = "unstructured",
    covariance_by_arm: bool = False,
    assume: Assumption | None = None,
    reference: str | None = None,
    delta: Repeated = (),
    further: FurtherTables = FurtherTables(),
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
    """Estimate and compare the mean outcomes of a trial's arms or regimes, despite dropout.

    Args:
        file: The data, in wide or long form.
        design: The trial's design, as TOML.
        check: Only list the patients whose paths are impossible under the design.
        method: Multiple imputation, a mixed model for repeated measures, or conditional means.
        versus: The arm or regime to compare every other with (by default, all pairs).
        contrast: Two to compare, such as "drug vs placebo". Repeatable.
        arms_only: In a sequential trial, compare the first treatments in place of the regimes.
        imputations: How many imputations.
        variance: Rubin's rules, or bootstrap then impute.
        resamples: How many bootstrap samples.
        df: The degrees of freedom of MMRM.
        covariance: Between visits, for MMRM and conditional means.
        covariance_by_arm: Give each arm its own.
        assume: What happens after dropout or an intercurrent event (by default, as in the design).
        reference: The arm to jump to or to copy.
        delta: Shift values after dropout, such as score=5 or "score=5 at 6,12 if arm == 'drug'".
        report: Write an HTML report here.
        output: Write the completed tables here, numbered by .imp, as CSV, TSV, Excel or Parquet.
        seed: The same seed gives the same numbers.
        jobs: How many cores to use (all by default).
        scheduler: The address of a Dask scheduler to do the work on.
        json: Print the result as JSON.
    """
    from gapfit.data.writing import TableFile
    from gapfit.report.page import Page

    completed = TableFile(output or "", "table of a trial's imputations", _are_completed, force)
    outputs = (REPORT, report), (completed.output, output)
    check_outputs(*outputs, inputs=[file, design], force=force, json=json)
    further.read_shifts()
    if output and method != "imputation":
        raise SettingError(f"--method {method} completes no tables; leave out --output.")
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
        method=method,
        versus=versus,
        contrasts=contrasts(contrast),
        arms_only=arms_only,
        m=imputations,
        variance=variance,
        resamples=resamples,
        df=df,
        covariance=covariance,
        covariance_by_arm=covariance_by_arm,
        assume=assume,
        reference=reference,
        delta=deltas(delta),
        seed=seed,
        jobs=jobs,
        client=scheduler,
    )
    tables = further.of(result)
    _show(result, tables, json)
    if report:
        included = {name: table for name, table in tables if not name.startswith("by_")}
        groups = [table for name, table in tables if name == "by_group"]
        result.report(report, **included, by_group=groups, min_cell=min_cell, force=force)
    if output:
        _write_completed(completed, result, source, data)


def _show(result: "TrialResult", tables: list[tuple[str, "pd.DataFrame"]], json: bool) -> None:
    from gapfit.report import trial_cells
    from gapfit.report.page import Page
    from gapfit.report.trial import row_records

    page = result.page()
    blocks, printed = list(page.blocks), result.to_dict() if json else {}
    for name, table in tables:
        blocks += trial_cells.further_blocks(name, table)
        if name == "by_group":
            rows = row_records(table.rename_axis(["group", "regime", "less"]))
            printed.setdefault(name, {})[table.index.names[0]] = rows
        elif name.startswith("tipping"):
            printed[name] = row_records(table.assign(contrast=table.attrs["contrast"]))
        else:
            printed[name] = row_records(table)
    show_page(Page(blocks, page.notices), printed if json else None)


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
