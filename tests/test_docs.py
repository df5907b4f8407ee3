"""The manual's examples run, and its promises about names hold."""

import re
import shlex

import pytest

import gapfit as gf
from docs import reference
from gapfit.cli import run
from tests.support import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


@pytest.fixture(autouse=True)
def folder_with_the_cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gf.example("pbc").to_csv("pbc.csv", index=False)


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
@pytest.mark.parametrize(
    "page", [name for name, text in TEXTS.items() if re.search("```(python|sh)", text)]
)
def test_examples_run_in_their_order(page):
    names, ran = {}, 0
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", TEXTS[page], re.DOTALL):
        if language == "python":
            exec(block, names)
            ran += 1
        for command in re.findall(
            r"^(?:\./run )?gapfit ([^#\n]+)", block.replace("\\\n", ""), re.M
        ):
            assert run(shlex.split(command)) == 0, command
            ran += 1
    assert ran


def test_the_readme_shows_what_the_demo_prints(capsys):
    run(["demo"])
    printed = capsys.readouterr().out
    shown = re.search(r"```text\n(.*?)```", TEXTS["README.md"], re.DOTALL)[1]
    # How many resamples are enough rests on random numbers too.
    count = re.compile(r"\d+( resamples|$)", re.MULTILINE)
    shown, printed = (count.sub("", text) for text in (shown, printed))
    number = r"-?\d+\.\d+"
    assert (
        re.sub(number, "", shown).split()
        == re.sub(number, "", printed).split()[: len(re.sub(number, "", shown).split())]
    )
    figures = [float(value) for value in re.findall(number, shown)]
    expected = [float(value) for value in re.findall(number, printed)]
    # Random numbers may differ between releases of NumPy.
    assert figures == pytest.approx(expected[: len(figures)], abs=0.04)


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "\n".join(text for name, text in TEXTS.items() if name != "reference.md")
    assert all(getattr(gf, name).__name__ == name for name in gf.__all__)
    assert [name for name in gf.__all__ if f"gf.{name}" not in manual] == []


def test_the_reference_is_current():
    assert TEXTS["reference.md"] == reference.page(), "run docs/reference.py"


def test_links_between_pages_lead_somewhere():
    links = [
        PAGES[name].parent / target
        for name, text in TEXTS.items()
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", text)
    ]
    assert len(links) > 5
    assert [link for link in links if not link.exists()] == []
