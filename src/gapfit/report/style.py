"""The one look of every plot. Figures are made without pyplot, so they leave no global state."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# From Okabe and Ito's palette, which stays distinct under the common forms of colour blindness.
BLUE, ORANGE, GREEN, NEUTRAL = "#0072B2", "#D55E00", "#009E73", "#777777"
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


class _Figure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Notebooks show a plain figure only after pyplot has been imported."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):
        yield _Figure((width, height), dpi=110, layout="constrained")


def short(name: object, most: int = 28) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= most else text[: most - 1] + "…"
