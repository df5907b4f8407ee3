"""The command line. Commands import the library only when they run."""

import os
import signal
import sys
import warnings

from cyclopts import App, CycloptsError, Parameter

from gapfit import __version__
from gapfit.cli.compare import compare
from gapfit.cli.demo import app as demo
from gapfit.cli.describe import describe
from gapfit.cli.evaluate import evaluate
from gapfit.cli.fit import fit
from gapfit.cli.impute import impute
from gapfit.cli.output import DESTINATIONS, REMARKS
from gapfit.cli.predict import predict
from gapfit.cli.trial import trial
from gapfit.cli.validate import validate
from gapfit.data.drafts import discard_drafts
from gapfit.errors import GapfitError, GapfitWarning

app = App(
    name="gapfit",
    help="Build and validate clinical prediction models when data are missing.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for command in (demo, describe, impute, validate, compare, fit, predict, evaluate, trial):
    app.command(command)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    REMARKS.clear()
    DESTINATIONS.clear()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", GapfitWarning)
            warnings.showwarning = _mention
            app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        _complain(f"{error} See gapfit --help.")
        return 2
    except GapfitError as error:
        _complain(str(error))
        return 1
    for remark in REMARKS:
        _mention(remark)
    return 0


def _mention(message: Warning | str, *_: object, **__: object) -> None:
    print("-", *str(message).split(), file=sys.stderr)


def _complain(message: str) -> None:
    print("gapfit: error:", " ".join(message.split()), file=sys.stderr)


def _stop(signal_number: int, _: object) -> None:
    # An exception raised while LLVM is compiling would be swallowed, or shown as a traceback.
    discard_drafts()
    os.write(sys.stderr.fileno(), b"\ngapfit: stopped.\n")
    os._exit(128 + signal_number)


def main() -> None:
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, _stop)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if status:  # what a full disk refused would be tried again at exit, with a second error
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
