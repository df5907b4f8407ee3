from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import gapfit
from gapfit.cli.options import (
    Repeated,
    Types,
    cluster_of,
    column_bounds,
    conditions,
    declared_types,
    deltas,
    derivations,
    pairs,
)
from gapfit.cli.output import Force, check_outputs, show
from gapfit.cli.reading import Reading, typed
from gapfit.errors import SettingError, require_count

if TYPE_CHECKING:
    from gapfit.data.writing import Rows


@Parameter(name="*", group="Columns (repeat any of these)")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    method: Repeated = ()
    """COLUMN=pmm, linear, two-part, logistic, multinomial, proportional-odds, tree or forest.
    Without COLUMN=, for every column that it suits."""
    predictors: Repeated = ()
    """COLUMN=a,b,c. Or all, or auto for the most related."""
    auxiliary: Repeated = ()
    """A column that predicts every other."""
    exclude: Repeated = ()
    """A column to leave as it is, neither imputed nor used."""
    order: Repeated = ()
    """A column to visit first, or monotone."""
    bounds: Repeated = ()
    """COLUMN=LOW:HIGH, where either end may be left out."""
    derive: Repeated = ()
    """Such as "bmi=weight / height^2"."""
    only_if: Repeated = ()
    """Such as "cigarettes=smoker == 'yes'", with " else 0" for its value elsewhere. COLUMN= says
    that it applies to every row."""
    delta: Repeated = ()
    """Shift imputed values, such as chol=20 or "chol=20 if sex == 'm'"."""
    type: Types = ()

    def settings(self) -> dict[str, Any]:
        return {
            "methods": _one_or_each(self.method, "--method", "chol=linear", str),
            "predictors": _one_or_each(self.predictors, "--predictors", "chol=age,sex", _names),
            "auxiliary": self.auxiliary,
            "exclude": self.exclude,
            "order": "monotone" if self.order == ("monotone",) else self.order,
            "bounds": column_bounds(self.bounds),
            "derived": derivations(self.derive),
            "only_if": conditions(self.only_if),
            "delta": deltas(self.delta),
            "types": declared_types(self.type),
        }


def _one_or_each(given: tuple[str, ...], option: str, example: str, convert: Any) -> Any:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    return dict(pairs(given, option, example, convert)) or None


def _names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def impute(
    file: str,
    /,
    *,
    output: Annotated[str, Parameter(alias="-o", allow_leading_hyphen=True)],
    imputations: Annotated[int, Parameter(alias="-m")] = 20,
    iterations: int = 10,
    ignore: str | None = None,
    analyse: str | None = None,
    family: str | None = None,
    event: str | None = None,
    censored: str | None = None,
    cluster: str | None = None,
    no_cluster: bool = False,
    by: Repeated = (),
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: Force = False,
    columns: ColumnOptions = ColumnOptions(),
    reading: Reading = Reading(),
    json: bool = False,
) -> None:
    """Impute a file several times, and write the tables one under the other.

    The column .imp is 0 for the original rows, so that mice's as.mids can read the result.

    Args:
        file: The data: CSV, Excel, Parquet, SPSS, Stata or SAS.
        output: The file to write, as CSV, TSV, Excel or Parquet, or - for standard output.
        imputations: How many completed tables to make.
        iterations: Cycles of each chain.
        ignore: A condition for rows that are imputed but inform no model.
        analyse: A formula to impute compatibly with, and then to fit to each table and pool.
        family: Its regression: linear, logistic, poisson or cox. By default, the one for the
            outcome; a count needs poisson.
        event: The value of that formula's outcome that is the event.
        censored: For a time to event, the status that means censoring, unless that is 0.
        cluster: A column of sites, schools or patients, for multilevel imputation.
        no_cluster: Take the rows as independent, even if a patient's identifier repeats.
        by: A column whose groups are imputed apart. Repeatable.
        seed: The same seed gives the same values.
        jobs: How many cores to use (all by default).
        scheduler: The address of a Dask scheduler to do the work on.
        json: Print the summary as JSON.
    """
    from gapfit.api.imputations import LABELS, require_unlabelled
    from gapfit.data.verbatim import decimal_of, text_of, with_typed_cells
    from gapfit.data.writing import TableFile
    from gapfit.report.imputations import WithAnalysis

    if family and not analyse:
        raise SettingError("--family is for an analysis; give its formula with --analyse.")
    table = TableFile(output, "table of imputations", _are_imputations, force)
    check_outputs((table.output, output), inputs=[file], force=force, json=json)
    settings = columns.settings()
    source = reading.source(file)
    data = typed(source)
    require_unlabelled(data)
    require_count("m", imputations)
    table.require_room((imputations + 1) * len(data), len(data.columns) + len(LABELS))
    result = gapfit.impute(
        data,
        imputations,
        iterations,
        analysis=analyse,
        family=family,
        event=event if analyse else None,
        censored=censored if analyse else None,
        cluster=cluster_of(cluster, no_cluster),
        by=by,
        ignore=ignore,
        seed=seed,
        jobs=jobs,
        client=scheduler,
        **settings,
    )
    pooled = result.analyse(analyse) if analyse else None
    shown = result if pooled is None else WithAnalysis(result, pooled)
    # The original rows take the types of the completed ones, so that a column has one type.
    types = result[0].dtypes
    frames = (frame.astype(types) for frame in result.long_parts())
    decimal = decimal_of(source)
    table.write(with_typed_cells(frames, data, text_of(source), decimal, table.has_types), decimal)
    show(shown, json)


def _are_imputations(rows: "Rows") -> bool:
    return list(rows[0].items())[:2] == [(".imp", "0"), (".id", "1")]
