"""Every public name has a docstring that says what comes back, with an example that runs."""

import doctest
import inspect

import pytest

import gapfit as gf


@pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
@pytest.mark.parametrize("name", gf.__all__)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = getattr(gf, name)
    assert ">>> import gapfit as gf" in thing.__doc__
    assert "Returns:" in thing.__doc__ or not inspect.isfunction(thing)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(thing, name, globs={"gf": gf}):
        runner.run(test)
    assert runner.tries > 1
    assert not runner.failures
