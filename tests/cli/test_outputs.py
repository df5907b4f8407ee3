"""No command loses a file."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import gapfit as gf
from gapfit.cli import run

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and signals")

MODEL = ["air.csv", "Ozone ~ Wind", "--missing", "mean"]
IMPUTE = ["impute", "air.csv", "-m", "1", "-o"]
PREDICT = ["predict", "model.json", "air.csv", "-o"]
DESCRIBE = ["describe", "air.csv"]
COMPARE = ["compare", *MODEL, "indicator", "--resamples", "2"]
WRITERS = [
    *([*IMPUTE, f"out.{ending}"] for ending in ("csv", "xlsx", "parquet")),
    *([*PREDICT, f"out.{ending}"] for ending in ("tsv", "json")),
    *([*DESCRIBE, "--plot", f"out.{ending}"] for ending in ("png", "svg", "pdf")),
    [*DESCRIBE, "--report", "out.html"],
    ["fit", *MODEL, "-o", "out.json"],
    ["evaluate", "model.json", "air.csv", "--recalibrate", "out.json"],
]
every_writer = pytest.mark.parametrize("command", WRITERS, ids=lambda c: f"{c[0]} {c[-1]}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    gf.example("airquality").to_csv("air.csv", index=False)
    assert run(["fit", *MODEL, "-o", "model.json"]) == 0
    capsys.readouterr()
    return tmp_path


def contents():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def refused(command, capsys):
    """The one line of error, from a command that changed nothing."""
    before = contents()
    capsys.readouterr()
    assert run(command) == 1
    assert contents() == before
    return capsys.readouterr().err.splitlines()[-1]


@posix
@every_writer
def test_only_force_replaces_a_strangers_file_and_its_mode_and_link_stay(command, capsys):
    link, file = Path(command[-1]), Path("real")
    file.write_text("precious")
    file.chmod(0o600)
    link.symlink_to(file)
    assert "--force" in refused(command, capsys)
    assert run([*command, "--force"]) == 0
    written = file.read_bytes()
    assert written != b"precious"
    assert run(command) == 0  # now it is the command's own
    assert file.read_bytes() == written
    assert link.is_symlink()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert set(contents()) == {"air.csv", "model.json", "real", link.name}


@pytest.mark.parametrize(
    "command",
    [
        ["validate", *MODEL, "--resamples", "2", "--report", "out.html"],
        ["evaluate", "model.json", "air.csv", "--report", "out.html"],
        [*COMPARE, "--report", "out.html"],
        [*COMPARE, "--plot", "out.svg"],
    ],
)
def test_force_reaches_every_report(command, capsys):
    Path(command[-1]).write_text("precious")
    assert "--force" in refused(command, capsys)
    assert run([*command, "--force"]) == 0
    assert Path(command[-1]).stat().st_size > 1000


def test_the_library_replaces_only_a_report_unless_forced(folder):
    description, page = gf.describe("air.csv"), folder / "page.html"
    page.write_text("<html>precious</html>")
    with pytest.raises(gf.SettingError, match="force=True"):
        description.report(page)
    assert "precious" in page.read_text()
    description.report(page, force=True)
    description.report(page)
    assert "Ozone" in page.read_text("utf-8")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_another_commands_table_is_not_replaced(ending, capsys):
    assert run([*IMPUTE, f"long.{ending}"]) == run([*PREDICT, f"risks.{ending}"]) == 0
    assert "--force" in refused([*IMPUTE, f"risks.{ending}"], capsys)
    assert "--force" in refused([*PREDICT, f"long.{ending}"], capsys)


def test_a_column_that_someone_typed_is_no_prediction(capsys):
    heading = gf.load("model.json").outcome.heading
    gf.example("airquality").assign(**{heading: 0.25}).to_csv("mine.csv", index=False)
    assert "--force" in refused([*PREDICT, "mine.csv"], capsys)


def test_a_workbook_that_was_edited_is_no_longer_ours(capsys):
    import openpyxl

    assert run([*IMPUTE, "out.xlsx"]) == 0
    book = openpyxl.load_workbook("out.xlsx")
    book.create_sheet("my notes")
    book.save("out.xlsx")
    assert "--force" in refused([*IMPUTE, "out.xlsx"], capsys)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([*IMPUTE, "out.sav"], "end it with .csv"),
        ([*IMPUTE, "out.csv.gz"], "end it with .csv"),
        ([*IMPUTE, "model.json", "--force"], "end it with .csv"),
        ([*IMPUTE, "./air.csv", "--force"], "is the input file"),
        ([*IMPUTE, "absent/"], "name a file"),
        ([*IMPUTE, "x" * 300 + ".csv"], "Cannot write"),
        ([*IMPUTE, "-", "--json"], "cannot hold both"),
        ([*PREDICT, "model.json", "--force"], "is the input file"),
        (["fit", *MODEL, "-o", "model.xlsx"], "end it with .json"),
        ([*DESCRIBE, "--plot", "out.gif"], "end it with .png"),
        ([*DESCRIBE, "--plot", "-", "--report", "-"], "Two outputs"),
        (["trial", "air.csv", "d.toml", "-o", "r.html", "--report", "./r.html"], "Two outputs"),
    ],
)
def test_a_wrong_destination_is_refused_before_the_data_are_read(
    command, message, capsys, monkeypatch
):
    monkeypatch.setattr("gapfit.cli.reading.Reading.source", lambda *_, **__: pytest.fail("read"))
    assert message in refused(command, capsys)


@pytest.mark.parametrize(
    "command",
    [
        [*IMPUTE, "out.csv"],
        [*DESCRIBE, "--plot", "out.svg"],
        [*DESCRIBE, "--report", "out.html"],
        ["fit", *MODEL, "-o", "out.json"],
    ],
)
def test_a_hyphen_is_standard_output_and_holds_nothing_else(command, capsys):
    assert run([*command[:-1], "-"]) == 0
    printed = capsys.readouterr().out
    assert not Path("-").exists()
    assert run(command) == 0
    assert printed == Path(command[-1]).read_text("utf-8")


@posix
@every_writer
def test_a_write_that_runs_out_of_room_leaves_the_old_file_and_no_draft(command, capsys):
    import resource

    assert run(command) == 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    before = contents()
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, limits[1]))
    try:
        status = run(command)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, contents()) == (1, before)
    assert "File too large" in capsys.readouterr().err


def test_a_plot_that_fails_leaves_the_old_one(monkeypatch):
    figure = gf.describe("air.csv").plot()
    figure.savefig("plot.svg")
    before = contents()
    monkeypatch.setattr("matplotlib.backends.backend_svg.RendererSVG.finalize", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        figure.savefig("plot.svg")
    assert contents() == before


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_file_and_no_draft(number):
    Path("out.xlsx").write_text("precious")
    before = contents()
    script = (
        "import signal, xlsxwriter, gapfit.cli\n"
        f"xlsxwriter.Workbook.close = lambda _: signal.raise_signal({int(number)})\n"
        "gapfit.cli.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *PREDICT, "out.xlsx", "--force"], capture_output=True
    )
    assert (done.returncode, contents()) == (128 + number, before)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_full_standard_output_is_one_line_of_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "gapfit", *PREDICT, "-"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert done.stderr.decode().splitlines()[-1].startswith("gapfit: error: Cannot write to")
