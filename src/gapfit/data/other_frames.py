"""Any library's frame as a pandas one, with columns of ordinary types."""

from typing import Any

import pandas as pd
import pyarrow as pa

from gapfit.errors import DataError


def to_pandas(data: Any) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame):
        return _from_other_library(data)
    unusual = [place for place, dtype in enumerate(data.dtypes) if _is_unusual(dtype)]
    if unusual:
        data = data.copy()
    for place in unusual:
        series = data.iloc[:, place]
        if isinstance(series.dtype, pd.SparseDtype):
            data.isetitem(place, series.sparse.to_dense())
        else:
            data.isetitem(place, pa.array(series).to_pandas().array)
    return data


def _is_unusual(dtype: Any) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return bool(pa.types.is_dictionary(dtype.pyarrow_dtype))
    return isinstance(dtype, pd.SparseDtype)


def _from_other_library(data: Any) -> pd.DataFrame:
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise DataError(
            f"The data are a {type(data).__name__}, not a data frame; "
            "pass a pandas or polars DataFrame, or the path of a file."
        )
    columns = {}
    for name in frame.columns:
        series = frame[name]
        if series.dtype == nw.Enum:
            levels = series.cat.get_categories().to_list()
            columns[name] = pd.Categorical(series.to_numpy(), levels, ordered=True)
        elif frame.implementation.is_pyarrow():
            columns[name] = series.to_native().to_pandas()  # NumPy would lose a dictionary's nulls
        else:
            columns[name] = series.to_numpy()
    return pd.DataFrame(columns)
