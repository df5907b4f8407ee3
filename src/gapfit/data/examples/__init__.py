"""The data that ship with gapfit."""

from importlib.resources import as_file, files

import numpy as np
import pandas as pd

from gapfit.data.reading import read
from gapfit.errors import require_choice


def example(name: str) -> pd.DataFrame:
    """Load bundled data.

    `pbc` is the Mayo Clinic primary biliary cholangitis cohort (Dickson et al. 1989; Fleming and
    Harrington 1991), recoded from R's survival package. `pbc-competing` is the same patients with
    one outcome, `status`, which is censored, death or transplant. `airquality` is New York's air
    quality in 1973 (Chambers et al. 1983), from R.

    Args:
        name: `"pbc"`, `"pbc-competing"` or `"airquality"`.

    Returns:
        A pandas frame.

    Example:
        >>> import gapfit as gf
        >>> gf.example("pbc").shape
        (418, 20)
    """
    require_choice("The example", name, ["pbc", "pbc-competing", "airquality"])
    if name != "pbc-competing":
        return _bundled(name)
    cohort = _bundled("pbc")
    had_transplant = cohort["id"].isin(_bundled("pbc_transplants")["id"])
    status = np.select([cohort["died"] == 1, had_transplant], ["death", "transplant"], "censored")
    cohort.insert(2, "status", status)
    return cohort.drop(columns=["died", "dead_4y"])


def _bundled(name: str) -> pd.DataFrame:
    with as_file(files(__name__) / f"{name}.csv") as path:
        return read(path)
