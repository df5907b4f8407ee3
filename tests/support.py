import json
import warnings
from pathlib import Path

import gapfit as gf
from gapfit.models import strategies

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
STRATEGIES = [name for name in strategies.STRATEGIES if name != "native"]  # which needs a tree
PBC_FORMULA = "dead_4y ~ age + ascites + edema + log(bili) + rcs(albumin, 3) + chol + stage"


def reference(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


def notices(result):
    """The notices of a fit, a validation or a Series, by code."""
    found = result.attrs["notices"] if hasattr(result, "attrs") else result.notices
    return {notice.code: notice for notice in found}


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gf.GapfitWarning)
        return function(*arguments, **options)
