"""A file's table: its cells as they were typed, and then as numbers, categories and gaps."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data import cells as text_cells
from gapfit.data.cells import Text
from gapfit.data.codebook import NOTHING, Declaration, declaration_of
from gapfit.data.declared_codes import MissingCodes
from gapfit.data.typed_files import Categories
from gapfit.data.value_labels import as_categories, merged_labels
from gapfit.data.values import level_key, loose
from gapfit.errors import listed, some


@dataclass(frozen=True)
class Source:
    cells: dict[str, Text]  # a first column without a name holds row names, which are never data
    marks: Mapping[str, str | None]  # each column's decimal mark
    codes: MissingCodes
    facts: list[str]  # how the file was understood
    codebook: Mapping[str, Declaration] = field(default_factory=dict)
    categories: Mapping[str, Categories] = field(default_factory=dict)
    blank_rows: Sequence[int] = ()  # for each that was skipped, how many rows lie above it

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def decimal(self) -> str:
        """The mark of most columns."""
        marks = Counter(self.marks.values())
        return "," if marks[","] > marks["."] else "."

    def typed(self, wanted: Callable[[str], bool] = bool) -> pd.DataFrame:
        """The frame's `attrs["read"]` says how the file was understood."""
        columns, codebook, unusual = {}, dict(self.codebook), Counter[str]()
        for name in filter(wanted, self.cells):
            keep_words = name in self.codes.vouched_for or name in self.categories
            text = text_cells.with_ascii_digits(self.cells[name])
            text = text_cells.without_gaps(text, keep_words, unusual)
            if (bare := text_cells.without_percent_signs(text)) is not None:
                codebook[name] = msgspec.structs.replace(codebook.get(name, NOTHING), unit="%")
                text = bare
            text = text_cells.with_plain_numbers(text, self.marks[name])
            columns[name] = text_cells.as_numbers_or_text(name, text)
        index = pd.RangeIndex(text_cells.height(self.cells))
        frame, said = self.codes.apply(pd.DataFrame(columns, index, copy=False), codebook)
        for name in self.categories.keys() & columns.keys():
            given, ordered = self.categories[name]
            gaps = set(map(level_key, declaration_of(name, frame[name]).spellings_of_gaps))
            levels = {code: level for code, level in given.items() if level_key(code) not in gaps}
            frame[name] = as_categories(frame[name], levels, ordered)
            if merged := merged_labels(levels):
                said.append(f"In {name!r}, several codes share the label {listed(merged)}.")
        if unusual:
            counts = [f"{count:,} of {word!r}" for word, count in unusual.most_common()]
            said.insert(0, f"Taken for gaps: {some(counts)}.")
        frame.attrs["read"] = " ".join([self._summary, *said])
        return frame

    @property
    def _summary(self) -> str:
        facts = list(self.facts)
        if self.blank_rows:
            facts.append(f"{_counted(len(self.blank_rows), 'empty row')} skipped")
        if "" in self.cells:
            facts.append("row names left out")
        rows, columns = text_cells.height(self.cells), sum(map(bool, self.cells))
        return (
            f"Read {_counted(rows, 'row')} and {_counted(columns, 'column')}: {', '.join(facts)}."
        )

    def as_given(self, rows: slice) -> pd.DataFrame:
        part = pd.DataFrame({name: cells[rows].to_pandas() for name, cells in self.cells.items()})
        return part.set_axis(part.index + rows.start)

    def with_blank_patients(self, predictors: Collection[str]) -> "Source":
        """An empty row is a patient with nothing measured, unless all others have an identifier or
        some such column that it lacks.
        """
        needed = set(map(loose, predictors))
        others = (cells for name, cells in self.cells.items() if loose(name) not in needed)
        if not self.blank_rows or any(pc.all(pc.not_equal(c, "")).as_py() for c in others):
            return self
        rows = np.insert(np.arange(text_cells.height(self.cells)), list(self.blank_rows), -1)
        places = pa.array(rows, mask=rows < 0)
        cells = {name: column.take(places).fill_null("") for name, column in self.cells.items()}
        return replace(self, cells=cells, blank_rows=())


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
