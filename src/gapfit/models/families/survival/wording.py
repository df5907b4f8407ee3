"""What the scores of a time to event mean, and how they are computed, for a report."""

from gapfit.models.families.survival.outcome import SurvivalOutcome

_SCALED = "Brier_scaled is the share of the error of giving everyone one risk that the model saves."


def key(outcome: SurvivalOutcome) -> str:
    if outcome.has_competing_causes:
        return (
            "C, the AUC and Brier are at the horizon, weighted for censoring, and take a patient "
            f"with a competing event as one who never has the event. {_SCALED} Slope is from "
            "regressing what was observed on the complementary log-log of risk, and CITL is that "
            "intercept with the slope held at 1. O/E is the Aalen-Johansen risk over the mean "
            "prediction. Slope and O/E are ideally 1."
        )
    return (
        "C is Harrell's, over all follow-up. Uno's C, the AUC and Brier are at the horizon, "
        f"weighted for censoring. {_SCALED} Slope is from a Cox model of the log cumulative hazard "
        "that was predicted, with follow-up censored at the horizon, and O/E is the Kaplan-Meier "
        "risk over the mean prediction; both are ideally 1."
    )


def methods(outcome: SurvivalOutcome, is_modelled: bool) -> str:
    return f"{_weighting(outcome, is_modelled)} {_calibration(outcome, is_modelled)}"


def _calibration(outcome: SurvivalOutcome, is_modelled: bool) -> str:
    if not outcome.has_competing_causes:
        return (
            "The calibration curve was a Cox model with a three-knot spline of the complementary "
            "log-log of risk (Austin 2020). For it and for the calibration slope, follow-up was "
            "censored at the horizon."
        )
    observed = (
        "the weighted outcomes" if outcome.has_delayed_entry or is_modelled else "pseudo-values"
    )
    return (
        "Patients with a competing event counted as never having the event (Wolbers 2014). The "
        f"calibration slope was from regressing {observed} on the complementary log-log of risk "
        "(van Geloven 2022), and the curve from the same with a three-knot spline."
    )


def _weighting(outcome: SurvivalOutcome, is_modelled: bool) -> str:
    chance = "the inverse Kaplan-Meier probability of remaining uncensored (Uno 2011)"
    if is_modelled:
        chance = (
            "the inverse probability of remaining uncensored, from a Cox model of censoring on the "
            "predictors (Gerds 2006)"
        )
    elif outcome.has_delayed_entry:
        chance = "the inverse probability of having entered and remaining uncensored (Geskus 2011)"
    return (
        f"Scores at a horizon were weighted by {chance}. A patient censored exactly at the horizon "
        "counted as free of the event."
    )
