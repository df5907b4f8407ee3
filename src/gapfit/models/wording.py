"""How a fitted model names itself, labels its predictions, and spells out its equation."""

import pandas as pd

from gapfit.arrays import Matrix
from gapfit.data.values import plain
from gapfit.models.design import Design
from gapfit.models.families.outcome import Outcome
from gapfit.models.rules import ModelRules


def titled(formula: str, outcome: Outcome) -> str:
    horizons = ", ".join(f"{horizon:g}" for horizon in outcome.horizons)
    return f"{formula}, by {horizons}" if horizons else formula


def labelled(
    predictions: Matrix, index: pd.Index, outcome: Outcome, as_frame: bool = False
) -> pd.Series | pd.DataFrame:
    """From (outputs, rows). Several horizons are a frame's columns."""
    if len(predictions) == 1 and not as_frame:
        return pd.Series(predictions[0], index, name=outcome.heading, copy=False)
    horizons = pd.Index([plain(horizon) for horizon in outcome.horizons], name="horizon")
    return pd.DataFrame(predictions.T, index, horizons)


def by_hand(outcome: Outcome, rules: ModelRules | None, design: Design) -> list[str]:
    said = [f"Add each term times its coefficient. A complete patient's {outcome.equation}."]
    if design.strata:
        said.append("With strata, each one's coefficient takes the place of the intercept.")
    said += rules.in_words if rules else []
    splines = [basis for basis in design.bases if basis.knots]
    said += [f"{b.label} has knots at {', '.join(f'{k:.7g}' for k in b.knots)}." for b in splines]
    if splines:
        said.append(
            "With knots t, the term with j primes is (x - t[j])³ - r (x - t[last - 1])³ + "
            "(r - 1) (x - t[last])³, all over (t[last] - t[1])². A negative cube counts as 0, "
            "and r is (t[last] - t[j]) / (t[last] - t[last - 1])."
        )
    return said
