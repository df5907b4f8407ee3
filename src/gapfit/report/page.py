"""One layout for every result: labelled facts, tables, and notices, as text or as HTML."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import Any, TypeAlias

import pandas as pd

from gapfit.notices import Notice

_WIDTH = 96

Facts: TypeAlias = Mapping[str, str]
Cells: TypeAlias = list[list[str]]  # the first row is the header, and the first column the names


@dataclass(frozen=True)
class Page:
    blocks: Sequence[Facts | Cells | str]
    notices: Sequence[Notice]

    def body(self) -> str:
        labels = [name for block in self.blocks if isinstance(block, Mapping) for name in block]
        indent = max(map(len, labels), default=0) + 2
        return "\n\n".join(_block_as_text(block, indent) for block in self.blocks)

    def footer(self) -> str:
        return "\n".join(_wrap("- ", str(notice)) for notice in self.notices)

    def html(self) -> str:
        notices = "".join(f"<li>{escape(str(notice))}</li>" for notice in self.notices)
        blocks = "".join(map(_block_as_html, self.blocks))
        # The classes stop MathJax from reading dollar signs in names as formulas.
        return f'<div class="tex2jax_ignore mathjax_ignore">{blocks}<ul>{notices}</ul></div>'


class Printable:
    """Shows a result in terminals and notebooks."""

    def page(self) -> Page:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        page = self.page()
        return f"{page.body()}\n\n{page.footer()}".rstrip()

    def _repr_html_(self) -> str:
        return self.page().html()


def cells(table: pd.DataFrame, formats: Mapping[str, str], default: str = "{}") -> Cells:
    def cell(name: str, value: Any) -> str:
        return "-" if value != value else formats.get(name, default).format(value)

    columns = [[cell(name, value) for value in series.tolist()] for name, series in table.items()]
    rows = zip(map(str, table.index), *columns, strict=True)
    return [["", *map(str, table.columns)], *map(list, rows)]


def records(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """A table as plain data for JSON, which has null but no NaN or infinity."""

    def plain(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {
        name: {column: plain(value) for column, value in row.items()}
        for name, row in table.to_dict("index").items()
    }


def notice_records(notices: Sequence[Notice]) -> list[dict[str, Any]]:
    return [asdict(notice) for notice in notices]


def _block_as_text(block: Facts | Cells | str, indent: int) -> str:
    if isinstance(block, str):
        return _wrap("", block)
    if isinstance(block, Mapping):
        return "\n".join(_wrap(name.ljust(indent), text) for name, text in block.items())
    table = [[_printable(cell) for cell in row] for row in block]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        name.ljust(first) + "".join(c.rjust(w + 3) for c, w in zip(rest, widths, strict=True))
        for name, *rest in table
    )


def _wrap(prefix: str, text: str) -> str:
    indent = " " * len(prefix)
    return textwrap.fill(_printable(text), _WIDTH, initial_indent=prefix, subsequent_indent=indent)


def _printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _block_as_html(block: Facts | Cells | str) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, Mapping):
        lines = (f"<b>{name}:</b> {escape(text)}" for name, text in block.items())
        return f"<p>{'<br>'.join(lines)}</p>"
    header, *rows = block
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in rest)}</tr>"
        for name, *rest in rows
    )
    return (
        '<table class="dataframe" style="text-align:right;font-variant-numeric:tabular-nums">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )
