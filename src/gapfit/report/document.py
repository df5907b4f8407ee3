"""A report: one HTML file that needs nothing else, and runs nothing."""

import os
import platform
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

from gapfit.data.outputs import REPORT
from gapfit.notices import Notice
from gapfit.report.page import Bullets, Cells, Facts, render
from gapfit.report.references import cited_in

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


class Picture(NamedTuple):
    source: str
    caption: str

    @classmethod
    def of(cls, figure: "Figure", caption: str) -> "Picture":
        figure.savefig(drawn := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
        return cls("data:image/svg+xml;base64," + b64encode(drawn.getvalue()).decode(), caption)


@dataclass(frozen=True)
class Section:
    title: str
    items: str  # of TRIPOD+AI
    blocks: Sequence[Facts | Cells | Bullets | Picture | str]


@dataclass(frozen=True)
class Document:
    title: str
    subject: str
    lead: Sequence[str]
    sections: Sequence[Section]
    methods: str
    method_items: str
    notices: Sequence[Notice]
    seed: int | None

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        methods, references = cited_in(self.methods)
        software = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
        facts = {} if self.seed is None else {"Seed": str(self.seed)}
        facts["Software"] = (
            f"gapfit {version('gapfit')}, Python {platform.python_version()}, {software}"
        )
        closing = [
            Section("Notices", "", [Bullets([str(n) for n in self.notices] or ["None."])]),
            Section("Methods", self.method_items, [methods, Bullets(references)]),
            Section("Repeating this analysis", self.method_items and "18f", [facts]),
        ]
        html = render("document.html", document=self, sections=[*self.sections, *closing])
        REPORT.write(path, html.encode(), force)
