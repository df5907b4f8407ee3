"""A fitted regression as a page, and as plain data for JSON."""

from typing import Any

import pandas as pd

from gapfit.errors import SettingError
from gapfit.models.fitted import Fitted
from gapfit.models.strategies.submodels import Submodels
from gapfit.report.hazards import hazard_blocks, hazard_data
from gapfit.report.page import Cells, Facts, Page, cells, notice_records, records
from gapfit.report.tables import pooled_cells

_MOST_SUBMODELS = 64
_SIDE_BY_SIDE = 4


def coefficient_blocks(fitted: Fitted, min_cell: int = 1) -> list[Facts | Cells | str]:
    try:
        pooled = fitted.pooled
        allowance = [pooled.allowance] if pooled.clusters else []
        # A Cox model's intercepts, strata and offsets have no test.
        untested = fitted.coefficients.drop(list(pooled.terms))
        if "(Intercept)" in pooled.terms:
            return [pooled_cells(pooled, 7), *allowance]
        facts = {str(name): f"{value:.7g}" for name, value in untested.items()}
        return [pooled_cells(pooled, 7), facts, *allowance]
    except SettingError:
        table = pd.DataFrame(fitted.coefficients.T)  # a column for each submodel
    if isinstance(fitted._fit, Submodels):
        table = table[fitted._fit.coefficients(fitted.outcome, min_cell).index]
    firsts = range(0, min(table.shape[1], _MOST_SUBMODELS), _SIDE_BY_SIDE)
    parts = (table.iloc[:, first : first + _SIDE_BY_SIDE] for first in firsts)
    blocks: list[Facts | Cells | str] = [cells(part, {}, "{:.7g}") for part in parts]
    if table.shape[1] > _MOST_SUBMODELS:
        blocks.append(f"These are {_MOST_SUBMODELS} of {table.shape[1]:,} submodels.")
    return blocks


def page(fitted: Fitted) -> Page:
    facts = {"Model": fitted.formula, "Recipe": fitted.label}
    return Page([facts, *coefficient_blocks(fitted), *hazard_blocks(fitted)], fitted.notices)


def as_data(fitted: Fitted) -> dict[str, Any]:
    return {
        "model": fitted.formula,
        "recipe": fitted.label,
        "coefficients": records(pd.DataFrame(fitted.coefficients.T)),
        **hazard_data(fitted),
        "notices": notice_records(fitted.notices),
    }
