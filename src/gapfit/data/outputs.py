"""The one way out for every table, model, report and plot: what may be written where."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from gapfit.data.drafts import FilePath, drafting, printing
from gapfit.errors import SettingError

STANDARD_OUTPUT = "-"
PLOT_MARK = "gapfit plot"  # in a picture's metadata

_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Output:
    """A kind of output."""

    name: str
    endings: tuple[str, ...]  # "" stands for a name without one
    recognises: Callable[[Path], bool]  # whether a file is evidently an earlier one of this kind

    def check(self, path: FilePath, force: bool) -> None:
        """Raise now whatever would stop the writing."""
        name, file = os.fspath(path), Path(path)
        if name == STANDARD_OUTPUT:
            return
        try:
            self._check_file(name, file, force)
        except OSError as error:
            raise SettingError(
                f"Cannot write {name!r} ({error.strerror}); choose another path."
            ) from None

    def _check_file(self, name: str, file: Path, force: bool) -> None:
        folder = Path(os.path.realpath(file)).parent
        if not os.path.basename(name) or file.is_dir() or not folder.is_dir():
            raise SettingError(f"Cannot write {name!r}; name a file in a folder that exists.")
        if os.path.lexists(os.path.realpath(file)) and not file.is_file():
            raise SettingError(f"{name!r} is no ordinary file; name one, or - for standard output.")
        if ending_of(file) not in self.endings:
            raise SettingError(
                f"{name!r} has no ending that a {self.name} can take; "
                f"end it with {' or '.join(filter(None, self.endings))}."
            )
        if not os.access(folder, os.W_OK):
            raise SettingError(f"The folder of {name!r} is read-only; choose another.")
        if force or not file.exists():
            return
        remedy = "choose another name, or replace it with force=True (--force)"
        if not os.access(file, os.W_OK):
            raise SettingError(f"{name!r} is read-only; {remedy}.")
        if file.stat().st_size and not self.recognises(file):
            raise SettingError(f"{name!r} exists and is no {self.name} from gapfit; {remedy}.")

    @contextmanager
    def open(self, path: FilePath, force: bool) -> Iterator[BinaryIO]:
        """A file that appears whole or not at all, or standard output."""
        self.check(path, force)
        if os.fspath(path) != STANDARD_OUTPUT:
            with drafting(path) as stream:
                yield stream
        else:
            with printing():
                yield _Printer()

    def write(self, path: FilePath, content: bytes, force: bool) -> None:
        with self.open(path, force) as stream:
            stream.write(content)


class _Printer(BytesIO):
    """Takes whole pieces of UTF-8, since a notebook's standard output has no binary side."""

    def write(self, content: bytes) -> int:  # type: ignore[override]
        sys.stdout.write(content.decode())
        return len(content)


def ending_of(path: FilePath) -> str:
    return Path(path).suffix.lower()


def start_of(file: Path, size: int = _SAMPLE_BYTES) -> bytes:
    with file.open("rb") as stream:
        return stream.read(size)


def end_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - _SAMPLE_BYTES))
        return stream.read()


def _is_model(file: Path) -> bool:
    return bool(re.search(rb'"format":\s*"gapfit-model"', start_of(file, 200)))


def _is_report(file: Path) -> bool:
    closing = rb"Repeating this analysis.*gapfit \S+, Python.*</html>\s*\Z"
    return bool(re.search(closing, end_of(file), re.DOTALL))


def _is_plot(file: Path) -> bool:
    return PLOT_MARK.encode() in start_of(file) + end_of(file)


MODEL = Output("model file", (".json", ""), _is_model)
REPORT = Output("report", (".html", ".htm"), _is_report)
PLOT = Output("plot", (".png", ".svg", ".pdf"), _is_plot)
