"""One layout for every result: labelled facts, tables, and notices, as text or as HTML."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import pandas as pd

from gapfit.notices import Notice

if TYPE_CHECKING:
    from jinja2 import Environment

_WIDTH = 96

Facts: TypeAlias = Mapping[str, str]
Cells: TypeAlias = list[list[str]]  # the first row is the header, and the first column the names


class Bullets(NamedTuple):
    bullets: Sequence[str]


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
        return render("notebook.html", blocks=[*self.blocks, Bullets([*map(str, self.notices)])])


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


def cells(
    table: pd.DataFrame, formats: Mapping[str, str], default: str = "{}", corner: str = ""
) -> Cells:
    def cell(name: str, value: Any) -> str:
        return "-" if value != value else formats.get(name, default).format(value)

    columns = [[cell(name, value) for value in series.tolist()] for name, series in table.items()]
    rows = zip(map(str, table.index), *columns, strict=True)
    return [[corner, *map(str, table.columns)], *map(list, rows)]


def records(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """A table as plain data for JSON, which has null but no NaN or infinity."""

    def plain(value: Any) -> Any:
        undefined = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
        return None if undefined else value

    if table.index.nlevels > 1 and table.index.names[0] == "horizon":
        by_horizon = table.groupby(level=0, sort=False)
        return {horizon_key(time): records(rows.droplevel(0)) for time, rows in by_horizon}
    return {
        name: {column: plain(value) for column, value in row.items()}
        for name, row in table.to_dict("index").items()
    }


def horizon_key(horizon: Any) -> str:
    return f"{horizon:.15g}"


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


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader

    loader = PackageLoader("gapfit.report")
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
