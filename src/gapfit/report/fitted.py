"""A fitted regression as a page, and as plain data for JSON."""

from typing import Any

import pandas as pd

from gapfit.errors import SettingError
from gapfit.models.fitted import Fitted
from gapfit.report.page import Cells, Page, cells, notice_records, records
from gapfit.report.tables import pooled_cells

_MOST_SUBMODELS = 64
_SIDE_BY_SIDE = 4


def coefficient_blocks(fitted: Fitted) -> list[Cells | str]:
    try:
        return [pooled_cells(fitted.pooled, 7)]
    except SettingError:
        table = pd.DataFrame(fitted.coefficients.T)  # a column for each submodel
    firsts = range(0, min(table.shape[1], _MOST_SUBMODELS), _SIDE_BY_SIDE)
    parts = (table.iloc[:, first : first + _SIDE_BY_SIDE] for first in firsts)
    rest = [f"These are {_MOST_SUBMODELS} of {table.shape[1]:,} submodels."]
    return [
        *(cells(part, {}, "{:.7g}") for part in parts),
        *rest * (table.shape[1] > _MOST_SUBMODELS),
    ]


def page(fitted: Fitted) -> Page:
    facts = {"Model": fitted.formula, "Recipe": fitted.label}
    return Page([facts, *coefficient_blocks(fitted)], fitted.notices)


def as_data(fitted: Fitted) -> dict[str, Any]:
    return {
        "model": fitted.formula,
        "recipe": fitted.label,
        "coefficients": records(pd.DataFrame(fitted.coefficients.T)),
        "notices": notice_records(fitted.notices),
    }
