"""The one look of every plot. Figures are made without pyplot, so they leave no global state."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gapfit.data.drafts import drafting
from gapfit.data.outputs import PLOT_MARK, ending_of

# From Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE, ORANGE, GREEN, NEUTRAL = "#0072B2", "#D55E00", "#009E73", "#777777"
PURPLE = "#CC79A7"
OBSERVED, IMPUTED = BLUE, ORANGE
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": NEUTRAL,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",  # text stays text, which is smaller and can be edited
    "svg.hashsalt": "gapfit",  # the same plot gives the same file
    "text.parse_math": False,  # a dollar sign in a name stays one
}
# These mark a file as gapfit's, and leave out the date.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": PLOT_MARK},
    "svg": {"Creator": PLOT_MARK, "Date": None},
    "pdf": {"Creator": PLOT_MARK, "CreationDate": None},
}
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def _styled() -> Iterator[None]:
    """matplotlib has one set of settings for all threads, so figures take turns to borrow it.

    `rc_context` would put back every setting, and so undo what another thread chose meanwhile.
    """
    with _ONE_AT_A_TIME:
        before = {name: matplotlib.rcParams[name] for name in _STYLE}
        try:
            matplotlib.rcParams.update(_STYLE)
            yield
        finally:
            matplotlib.rcParams.update(before)


class _Figure(Figure):
    def savefig(self, fname: Any, **options: Any) -> None:
        is_path = isinstance(fname, str | os.PathLike)
        kind = options.get("format") or (ending_of(fname)[1:] if is_path else "")
        if kind in _METADATA:
            options["metadata"] = _METADATA[kind] | (options.get("metadata") or {})
        with _styled():
            if is_path and kind and (os.path.isfile(fname) or not os.path.exists(fname)):
                options["format"] = kind
                with drafting(fname) as stream:
                    super().savefig(stream, **options)
            else:
                super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """Notebooks show a plain figure only after pyplot has been imported."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    with _styled():
        yield _Figure((width, height), dpi=110, layout="constrained")


def shade_limits(axes: Axes, table: pd.DataFrame, label: str) -> None:
    band = table.index, table["lower"], table["upper"]
    axes.fill_between(*band, color=BLUE, alpha=0.18, lw=0, label=label)


def short(name: object, most: int = 28) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else text[: most - 1] + "…"
