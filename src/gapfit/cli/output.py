"""Where results go: standard output, with notices on standard error, and files."""

import json
import os
import sys
from collections.abc import Sequence
from io import BytesIO
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from gapfit.data.drafts import printing
from gapfit.data.outputs import PLOT, STANDARD_OUTPUT, Output, ending_of
from gapfit.errors import SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapfit.report.page import Page, Printable

Destination = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Force = Annotated[
    bool, Parameter(help="Replace a file even if it is not this command's own earlier output.")
]
MinCell = Annotated[
    int, Parameter(help="The fewest patients that anything in a report or model file may rest on.")
]
MIN_CELL = 5  # as in gapfit.sharing, which --help would be slow to import

REMARKS: list[str] = []  # said once a command has succeeded, so that an error stands alone
DESTINATIONS: list[str] = []  # of the command that is running


def check_outputs(
    *outputs: tuple[Output, str | None], inputs: Sequence[str], force: bool, json: bool
) -> None:
    """Refuse before any work is done. Nothing replaces an input, even by force."""
    named = [(output, path) for output, path in outputs if path is not None]
    DESTINATIONS[:] = [path for _, path in named]
    for path in DESTINATIONS:
        if path.startswith("-") and path != STANDARD_OUTPUT:
            raise SettingError(f"{path!r} looks like an option; name a file, as in ./{path}.")
        if any(_same_place(path, source) for source in inputs):
            raise SettingError(f"{path!r} is the input file; write to another name.")
    for one, other in combinations(DESTINATIONS, 2):
        if _same_place(one, other):
            raise SettingError(f"Two outputs would go to {other!r}; give each its own name.")
    if json and STANDARD_OUTPUT in DESTINATIONS:
        raise SettingError("Standard output cannot hold both a file and JSON; name a file.")
    for output, path in named:
        output.check(path, force)


def _same_place(one: str, other: str) -> bool:
    if STANDARD_OUTPUT in (one, other):
        return one == other
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))


def show(result: "Printable", as_json: bool) -> None:
    show_page(result.page(), result.to_dict() if as_json else None)


def show_page(page: "Page", data: dict[str, Any] | None) -> None:
    """The result gives way to a file that goes to standard output."""
    screen = sys.stderr if STANDARD_OUTPUT in DESTINATIONS else sys.stdout
    with printing():
        print(page.body() if data is None else json.dumps(data, indent=2), file=screen)
    if page.notices:
        print("\n" + page.footer(), file=sys.stderr)


def save_figure(figure: "Figure", destination: str, force: bool) -> None:
    figure.savefig(drawn := BytesIO(), format=ending_of(destination)[1:] or "svg")
    PLOT.write(destination, drawn.getvalue(), force)
