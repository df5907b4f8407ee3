"""`gapfit.impute`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from gapfit.api.imputations import Imputations
from gapfit.data.clusters import cluster_to_impute_by
from gapfit.data.frames import as_frame
from gapfit.data.inference import Declared
from gapfit.data.table import Table, as_names
from gapfit.data.values import Level
from gapfit.errors import SettingError
from gapfit.imputation.options import AnalysisSettings, Delta, OnlyIf, Options, as_deltas
from gapfit.models.predictors import describe_predictors
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED
from gapfit.workers import Workers


def impute(
    data: Any,
    m: int = 20,
    iterations: int = 10,
    *,
    analysis: str | None = None,
    family: str | None = None,
    event: Level | None = None,
    censored: Level | None = None,
    cluster: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    methods: Any = None,
    donors: int = 5,
    predictors: str | Mapping[Hashable, Sequence[Hashable]] | None = None,
    auxiliary: Sequence[Hashable] = (),
    exclude: Sequence[Hashable] = (),
    order: str | Sequence[Hashable] | None = None,
    bounds: Mapping[Hashable, tuple[float | None, float | None]] | None = None,
    derived: Mapping[Hashable, str] | None = None,
    only_if: Mapping[Hashable, str | OnlyIf | None] | None = None,
    delta: Mapping[Hashable, float] | Sequence[Delta] | Delta = (),
    ignore: Any = None,
    types: Mapping[Hashable, Declared] | None = None,
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> Imputations:
    """Multiple imputation by chained equations.

    Args:
        data: A pandas or polars frame. Include the outcome of your analysis.
        m: How many completed tables to make.
        iterations: Cycles of each chain.
        analysis: The formula that you will fit. The imputations are made compatible with it, so
            that they keep its curves, products, hazards or rates.
        family: That formula's regression, as for `Imputations.analyse`.
        event: The value of its outcome that is the event, unless that is 1, true or yes.
        censored: For a time to event, the status that means censoring, unless that is 0.
        cluster: A column of sites, schools or patients. Imputation is then multilevel, and
            `analyse` allows for the clusters. Conditions may name it. False for none.
        by: A column, or several, whose groups are imputed apart, such as a trial's arms.
        methods: For any column, a method's name, a scikit-learn estimator, or your own function.
            Or one of these alone, for every column that it suits.
        donors: Candidates in predictive mean matching.
        predictors: `"all"`; `"auto"` for the most related; or a list for any column. By default
            all, unless the rows are too few for that.
        auxiliary: Columns that predict every other, whatever `predictors` says.
        exclude: Columns to leave as they are, neither imputed nor used.
        order: The columns to visit first, or `"monotone"` for the fewest gaps first.
        bounds: `(low, high)` for any continuous column, with None for an open end.
        derived: Columns computed from others, such as `{"bmi": "weight / height^2"}`.
        only_if: Columns that apply under a condition, such as `{"cigs": "smoker == 'yes'"}`.
            None for a column says that it applies to every row, whatever its gaps suggest.
        delta: Shifts of imputed values: a number for any column, or `Delta` objects.
        ignore: Rows that are imputed but inform no model: a mask, or a condition.
        types: As for `Model`, but a count outcome is declared by `family`.
        seed: The same seed gives the same values, for any `jobs`.
        jobs: Cores to use, or -1 for all. By default all, except for a short run of your code.
        progress: Whether to show a bar. By default, in terminals and notebooks.
        client: A Dask client, or the address of a scheduler, to do the work on.

    Returns:
        `Imputations`: a sequence of m completed frames, whose `analyse` fits and pools a model.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> imputations = gf.impute(air, m=3, iterations=2)
        >>> len(imputations), int(imputations[0].isna().sum().sum())
        (3, 0)
    """
    workers = Workers(jobs, progress, client)
    if analysis is None and (family or event is not None or censored is not None):
        raise SettingError("family and event are for an analysis; give its formula with analysis=.")
    frame, log = as_frame(data), Log()
    cluster = cluster_to_impute_by(frame.reset_index(drop=True), cluster, types or {}, log)
    options = Options(
        m=m,
        iterations=iterations,
        seed=seed,
        methods=methods,
        donors=donors,
        predictors=predictors,
        auxiliary=auxiliary,
        order=order,
        bounds=bounds or {},
        derived=derived or {},
        only_if=only_if or {},
        delta=as_deltas(delta),
        ignore=ignore,
        cluster=cluster,
        by=[] if by is None else as_names(by),
        analysis=None if analysis is None else AnalysisSettings(analysis, family, event, censored),
    )
    table = Table.of(frame, types, log, exclude, cluster=cluster).detached()
    describe_predictors(table.columns, table.values, log)
    return Imputations(table, options, types or {}, workers, log)
