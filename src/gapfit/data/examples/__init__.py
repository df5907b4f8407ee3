"""The data that ship with gapfit."""

from importlib.resources import as_file, files

import pandas as pd

from gapfit.data.reading import read
from gapfit.errors import require_choice


def example(name: str) -> pd.DataFrame:
    """Load bundled data.

    `pbc` is the Mayo Clinic primary biliary cholangitis cohort (Dickson et al. 1989; Fleming and
    Harrington 1991), recoded from R's survival package. `airquality` is New York's air quality in
    1973 (Chambers et al. 1983), from R.

    Args:
        name: `"pbc"` or `"airquality"`.

    Returns:
        A pandas frame.

    Example:
        >>> import gapfit as gf
        >>> gf.example("pbc").shape
        (418, 20)
    """
    require_choice("The example", name, ["pbc", "airquality"])
    with as_file(files(__name__) / f"{name}.csv") as path:
        return read(path)
