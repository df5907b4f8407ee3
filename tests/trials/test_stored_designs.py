"""Design files of version 2, as users hold them."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from tests.support import ROOT
from tests.trials.test_imputation import every_key

STORED = ROOT / "tests" / "stored"


def test_the_stored_ordinary_design_runs():
    """The drug lowers the score by 2, so a quarter who jump to reference leave about 1.5."""
    rng = np.random.default_rng(0)
    ward = np.arange(800) % 40
    scores = rng.normal(0, 1, (800, 1)) + rng.normal(0, 0.5, (800, 3))
    scores -= np.outer(ward % 2, [0, 1, 2])
    why = rng.choice([None, "harm", "moved", "rescue"], 800, p=[0.7, 0.22, 0.04, 0.04])
    scores[pd.notna(why), 2] = np.nan
    data = pd.DataFrame(scores, columns=["score_base", "score_early", "score_late"]).assign(
        who=range(800),
        ward=ward,
        region=ward // 20,
        arm=np.where(ward % 2, "drug", "placebo"),
        marker=rng.lognormal(size=800),
        why=why,
        stopped=np.where(pd.notna(why), 1.5, np.nan),
    )
    effects = gf.trial(data, STORED / "v2-design.toml", m=4, jobs=1).by_outcome()
    assert len(effects) == 4
    assert effects.estimate.iloc[0] == pytest.approx(-1.52, abs=0.2)


def test_the_stored_design_of_three_stages_runs():
    data = every_key(400).assign(off_treatment=np.nan)
    result = gf.trial(data, STORED / "v2-design-stages.toml", m=2, jobs=1)
    dead = data.groupby("who").died.first().notna().mean()
    assert result.summary().loc["main", "mean"] == pytest.approx(-10 * dead, abs=1.5)
