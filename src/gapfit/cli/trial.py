from typing import Annotated, Literal

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import Repeated, deltas
from gapfit.cli.output import check_destination, check_report, show_page
from gapfit.cli.reading import Reading
from gapfit.errors import DataError, SettingError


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
    report: str | None = None,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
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
        output: Write the completed tables here, one under the other, numbered by .imp.
        seed: The same seed gives the same numbers.
        jobs: How many cores to use (all by default).
        scheduler: The address of a Dask scheduler to do the work on.
        json: Print the result as JSON.
    """
    from gapfit.data.writing import replacing, write_csv
    from gapfit.report.page import Page, records
    from gapfit.report.trial import tipping_cells

    check_report(report, file, design)
    check_destination(output, file, design)
    shifts, _, where = (tipping or "").partition(" if ")
    try:
        amounts = [float(shift) for shift in shifts.split(",") if shift]
    except ValueError:
        raise SettingError(f"--tipping cannot be {tipping!r}; write it like 2,4,6.") from None
    data = reading.read(file)
    if check:
        wrong = gapfit.check_trial(data, design)
        lines = [f"{who} {problem}" for who, problem in wrong.itertuples(index=False)]
        show_page(
            Page(lines or ["Every path is possible."], ()),
            {"impossible": wrong.to_dict("records")} if json else None,
        )
        if lines:
            raise DataError(
                f"{wrong['patient'].nunique()} paths are impossible; "
                "correct the data or the design."
            )
        return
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
        printed["tipping_point"] = list(records(table.reset_index()).values())
    show_page(page, printed if json else None)
    if report:
        result.report(report, tipping_point=table)
    if output:
        with replacing(output) as stream:
            write_csv(
                (frame.assign(**{".imp": n}) for n, frame in enumerate(result.imputations(), 1)),
                stream,
            )
