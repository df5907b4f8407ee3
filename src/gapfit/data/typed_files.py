"""Parquet, SPSS, Stata and SAS files, whose columns come with types and labels."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data import codebook
from gapfit.data.cells import Text
from gapfit.data.codebook import Declaration
from gapfit.data.encodings import WESTERN, encoding_in_words
from gapfit.data.value_labels import are_categories, labelled_gaps
from gapfit.data.values import Level, numbers_among, plain
from gapfit.errors import DataError, listed

FORMATS = {
    ".parquet": ("Parquet", ""),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_PER_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


class Categories(NamedTuple):
    levels: dict[Level, Level]  # by their codes, in order
    ordered: bool


@dataclass
class TypedFile:
    """All by the columns' names."""

    table: pa.Table
    facts: list[str]
    codebook: dict[str, Declaration] = field(default_factory=dict)
    categories: dict[str, Categories] = field(default_factory=dict)
    likely_gaps: dict[str, list[Level]] = field(default_factory=dict)  # going by their labels


def read_typed(file: Path, encoding: str | None) -> TypedFile:
    name, function = FORMATS[file.suffix.lower()]
    return _read_package(file, name, function, encoding) if function else _read_parquet(file)


def _unreadable(file: Path, name: str, error: Exception) -> DataError:
    return DataError(f"{str(file)!r} cannot be read as {name} ({error}); export it again.")


def _read_parquet(file: Path) -> TypedFile:
    import pyarrow.parquet

    try:
        with file.open("rb") as stream:
            table = pyarrow.parquet.ParquetFile(stream).read().unify_dictionaries()
        attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    except (pa.ArrowException, json.JSONDecodeError) as error:
        raise _unreadable(file, "Parquet", error) from None
    table = table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])
    found = TypedFile(table, ["Parquet"], dict(codebook.decode(attrs.get(codebook.KEY))))
    # Parquet keeps a dictionary only of text. Of other categories, pandas leaves word.
    by_pandas = {
        c["field_name"]: c for c in (table.schema.pandas_metadata or {}).get("columns", ())
    }
    for name, column in zip(table.column_names, table.columns, strict=True):
        about = by_pandas.get(name, {})
        if pa.types.is_dictionary(column.type) and column.num_chunks:
            levels, ordered = column.chunk(0).dictionary, column.type.ordered
        elif about.get("pandas_type") == "categorical":
            levels, ordered = column.unique().sort(), about["metadata"]["ordered"]
        else:
            continue
        own = map(plain, levels.drop_null().to_pylist())
        found.categories[name] = Categories({level: level for level in own}, ordered)
    if durations := [each.name for each in table.schema if pa.types.is_duration(each.type)]:
        found.facts.append(f"{listed(durations)} in days")
    return found


def _read_package(file: Path, name: str, function: str, encoding: str | None) -> TypedFile:
    import pyreadstat

    options: dict[str, Any] = {"user_missing": True} if name == "SPSS" else {}
    # SAS keeps its labels in a file of their own.
    catalogues = [file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")]
    facts = [name]
    try:
        frame, about = getattr(pyreadstat, function)(file, encoding=encoding, **options)
        labels = about.value_labels
        if name == "SAS" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            labels = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError, UnicodeDecodeError) as error:
        if encoding or not (isinstance(error, UnicodeDecodeError) or "encoding" in str(error)):
            raise _unreadable(file, name, error) from None
        # As with a text file, what is not in the encoding that it claims is taken to be Western.
        found = _read_package(file, name, function, WESTERN)
        texts = (str(cell) for column in found.table.columns for cell in column.unique())
        found.facts.append(encoding_in_words(WESTERN, None, texts))
        return found
    except (OverflowError, ValueError) as error:
        raise DataError(
            f"{str(file)!r} holds a date that cannot be ({error}); correct it, "
            "or export the file without its dates."
        ) from None
    singles = [n for n, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({n: np.float32 for n in singles if frame[n].dtype.kind == "f"})
    found = TypedFile(pa.Table.from_pandas(frame, preserve_index=False), facts)
    for column in frame:
        _declare(found, frame[column], about, labels.get(about.variable_to_label.get(column), {}))
    return found


def _declare(found: TypedFile, series: pd.Series, about: Any, given: dict[Any, str]) -> None:
    name, values = str(series.name), numbers_among(series)
    is_text = series.dtype.kind not in "iuf"
    # In a column of numbers, a label for text is one for a special missing value such as .a.
    labels = {plain(c): text.strip() for c, text in given.items() if isinstance(c, str) == is_text}
    labels = {code: text for code, text in sorted(labels.items()) if text and code == code}
    gaps = _declared_missing(about.missing_ranges.get(name, ()), [*np.unique(values), *labels])
    meant = {code: text for code, text in labels.items() if code not in gaps}
    values[np.isin(values, [code for code in gaps if not isinstance(code, str)])] = np.nan
    measure = about.variable_measure.get(name, "unknown")
    if meant and are_categories(meant, measure, values):
        found.categories[name] = Categories(dict(meant), measure == "ordinal")
    else:
        found.likely_gaps[name] = labelled_gaps(meant, values)
    label = about.column_names_to_labels.get(name) or ""
    found.codebook[name] = Declaration(label, "", tuple(gaps), tuple(labels.items()))


def _declared_missing(ranges: list[dict[str, Any]], met: list[Any]) -> list[Level]:
    codes = []
    for low, high in ((each["lo"], each["hi"]) for each in ranges):
        codes += [low] if low == high else [value for value in met if low <= value <= high]
    return list(dict.fromkeys(map(plain, codes)))


def as_text(name: str, column: pa.ChunkedArray, decimal: str) -> Text:
    if pa.types.is_duration(column.type):
        ticks = pc.cast(pc.cast(column, pa.int64()), pa.float64(), safe=False)
        column = pc.divide(ticks, float(_PER_DAY[column.type.unit]))
    try:
        text = pc.utf8_trim_whitespace(pc.fill_null(pc.cast(column, pa.string()), ""))
    except pa.ArrowException:
        raise DataError(
            f"Column {name!r} holds {column.type}, not one value a row; export the file without it."
        ) from None
    is_number = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return pc.replace_substring(text, ".", decimal) if is_number else text
