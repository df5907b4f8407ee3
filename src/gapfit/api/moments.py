"""`gapfit.pairwise` and `gapfit.em`: means and covariances of incomplete data."""

from collections.abc import Hashable, Mapping
from typing import Any

from gapfit.data.inference import Declared
from gapfit.data.limits import refuse_censored
from gapfit.data.table import Table
from gapfit.errors import require_count
from gapfit.imputation.available import Pairwise, estimate_pairwise
from gapfit.imputation.joint import JointEstimate, fit_joint
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED, generator


def pairwise(data: Any, *, types: Mapping[Hashable, Declared] | None = None) -> Pairwise:
    """Available-case moments of the numeric columns, each from all the rows that it can use.

    Args:
        data: A pandas or polars frame.
        types: As for `Model`.

    Returns:
        A `Pairwise`, with the means, covariances, correlations and their counts.

    Example:
        >>> import gapfit as gf
        >>> gf.pairwise(gf.example("airquality")).counts.loc["Ozone", "Solar.R"].item()
        111
    """
    log = Log()
    table = Table.of(data, types, log)
    refuse_censored(table.names, table.values, "pairwise moments")
    return estimate_pairwise(table, log)


def em(
    data: Any,
    *,
    restarts: int = 2,
    types: Mapping[Hashable, Declared] | None = None,
    seed: int = DEFAULT_SEED,
) -> JointEstimate:
    """Maximum-likelihood means, covariances and shares of levels, valid if missing at random.

    Args:
        data: A pandas or polars frame.
        restarts: Further runs from random starts. The highest likelihood is kept.
        types: As for `Model`.
        seed: For the restarts.

    Returns:
        A `JointEstimate`.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> gf.em(air[["Ozone", "Solar.R", "Wind", "Temp"]]).means["Ozone"].round(2).item()
        41.87
    """
    require_count("restarts", restarts, least=0)
    log = Log()
    table = Table.of(data, types, log)
    refuse_censored(table.names, table.values, "EM")
    return fit_joint(table.columns, table.values, restarts, 1e-8, generator(seed), log)
