"""Parquet, SPSS, Stata and SAS files, whose columns come with types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import Text
from gapfit.errors import DataError

FORMATS = {
    ".parquet": ("Parquet", ""),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}


def read_typed(file: Path) -> pa.Table:
    """Value labels take the place of their codes, and declared missing codes are gaps."""
    name, function = FORMATS[file.suffix.lower()]
    if not function:
        import pyarrow.parquet

        try:
            with file.open("rb") as stream:
                table = pyarrow.parquet.read_table(stream)
        except pa.ArrowException as error:
            raise _unreadable(file, name, error) from None
        return table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])

    import pyreadstat

    # SAS keeps its labels in a file of their own.
    catalogues = [file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")]
    try:
        frame, about = getattr(pyreadstat, function)(file)
        labels = about.value_labels
        if name == "SAS" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            labels = pyreadstat.read_sas7bcat(catalogue)[1].value_labels
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
        raise _unreadable(file, name, error) from None
    for column, labelling in about.variable_to_label.items():
        frame[column] = _labelled(frame[column], labels.get(labelling, {}))
    return pa.Table.from_pandas(frame, preserve_index=False)


def _unreadable(file: Path, name: str, error: Exception) -> DataError:
    return DataError(f"{str(file)!r} cannot be read as {name} ({error}); export it again.")


def _labelled(series: pd.Series, labels: dict[object, str]) -> pd.Series:
    """A scale or a measure with only a few of its values labelled stays a number."""
    codes = series.dropna().unique()
    if 2 * sum(code in labels for code in codes) <= len(codes):
        return series
    return series.map({code: labels.get(code, str(code).removesuffix(".0")) for code in codes})


def as_text(name: str, column: pa.ChunkedArray, decimal: str) -> Text:
    try:
        text = pc.utf8_trim_whitespace(pc.fill_null(pc.cast(column, pa.string()), ""))
    except pa.ArrowException:
        raise DataError(
            f"Column {name!r} holds {column.type}, not one value a row; export the file without it."
        ) from None
    is_number = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return pc.replace_substring(text, ".", decimal) if is_number else text
