"""Where results go: standard output, with notices on standard error, and files."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapfit.errors import SettingError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapfit.report.page import Page, Printable

REMARKS: list[str] = []  # said once a command has succeeded, so that an error stands alone


def show(result: "Printable", as_json: bool) -> None:
    show_page(result.page(), result.to_dict() if as_json else None)


def show_page(page: "Page", data: dict[str, Any] | None) -> None:
    print(page.body() if data is None else json.dumps(data, indent=2), flush=True)
    if page.notices:
        print("\n" + page.footer(), file=sys.stderr)


def check_report(destination: str | None, *sources: str) -> None:
    if destination is not None:
        from gapfit.report.document import require_html

        check_destination(destination, *sources)
        require_html(destination)


def check_destination(destination: str | None, *sources: str) -> None:
    """Refuse before any work is done, and never let a result replace its own input."""
    if destination is None or destination == "-":
        return
    path = Path(destination)
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise SettingError(f"Cannot write {destination!r}; name a file in a folder that exists.")
    if path.exists() and not path.is_file():
        raise SettingError(f"{destination!r} is no ordinary file; name one, or - for the screen.")
    if path.exists() and any(Path(s).exists() and path.samefile(s) for s in sources):
        raise SettingError(f"{destination!r} is the input file; write to another name.")


def save_figure(figure: "Figure", destination: str) -> None:
    if Path(destination).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SettingError(f"Cannot tell the format of {destination!r}; end it .png, .svg or .pdf.")
    try:
        figure.savefig(destination)
    except OSError as error:
        raise SettingError(
            f"Cannot write {destination!r} ({error.strerror}); try another."
        ) from None
