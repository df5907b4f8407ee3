"""Names for the array shapes used throughout.

A table is stored variable by variable, `(columns, rows)`, so that each column is contiguous.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Cube: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Outcomes: TypeAlias = NDArray[Any]  # an element for each row
Mask: TypeAlias = NDArray[np.bool_]
