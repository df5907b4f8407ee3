"""What an analysis by imputation did, for the methods paragraph of a report."""

from collections.abc import Sequence

from gapfit.trials.estimand import Estimand
from gapfit.trials.layout import Layout
from gapfit.trials.regimes import Regime
from gapfit.trials.settings import Settings
from gapfit.trials.steps import bars_smoothing


def imputation_paragraph(estimand: Estimand, regimes: Sequence[Regime], settings: Settings) -> str:
    layout = estimand.layout
    said = [*_imputing(estimand, settings), *estimating(layout, regimes)]
    if settings.variance == "rubin":
        less = ", less the noise of any imputed randomisations" if regimes[0].stages[1:] else ""
        said.append(f"They were pooled by Rubin's rules (Rubin 1987){less}.")
    else:
        units = "patients" if layout.clusters is None else "clusters within arms"
        said.append(
            f"For the imputed data, {settings.resamples} bootstrap samples of {units}, each "
            "imputed twice, took their place (von Hippel 2021)."
        )
    return " ".join(said)


def _imputing(estimand: Estimand, settings: Settings) -> list[str]:
    layout, design = estimand.layout, estimand.layout.design
    predictors = "baseline, earlier values, and any treatment with its interactions"
    if (terms := design.imputation.terms) is not None:
        predictors = "earlier values, any treatment, and the analysis's covariates"
        if terms:
            predictors += f", with the prespecified terms {', '.join(terms)}"
    said = [
        f"Missing values were imputed {settings.m} times, in the order of time (Shortreed 2014). "
        "Skipped items were imputed first, from earlier and later visits. Values after dropout "
        f"were then drawn visit by visit, from Bayesian regressions on {predictors}."
    ]
    if design.imputation.by_arm:
        said.append("Each arm had its own models.")
    if layout.clusters is not None:
        said.append(f"The models had a random intercept for each {design.cluster}.")
    for name, scale in design.imputation.scales.items():
        said.append(f"The scale for {name} was {scale}.")
    smooth = [name for name, variable in design.variables.items() if variable.smooth]
    if smooth and not bars_smoothing(estimand):
        said.append(f"A mixed model with a spline in time was used for {', '.join(smooth)}.")
    if any(stage.fixed is None for stage in layout.stages):
        if design.transitions == "hazard":
            said.append("Dropouts' transitions were drawn from a discrete-time hazard model.")
        else:
            said.append("Dropouts' transitions were placed at the time of leaving.")
    if layout.stages[1:]:
        said.append("Missing treatments were drawn from the protocol's probabilities.")
    if estimand.reference_arm is not None:
        said.append("Reference-based imputation was as the estimand states (Carpenter 2013).")
    return said


def estimating(layout: Layout, regimes: Sequence[Regime]) -> list[str]:
    """How the means of one completed table, and their errors, were found."""
    design, sequential = layout.design, bool(regimes[0].stages[1:])
    said = ["Means were compared by linear regression, with any covariates at their overall means."]
    if sequential or any(len(stage.groups) > 1 for stage in layout.stages[:1]):
        chances = "protocol's probabilities" if design.weights == "protocol" else "observed shares"
        said.append(
            "Each patient counted for every regime that their path agreed with, "
            f"weighted inversely by the {chances} of their randomisations."
        )
    sandwiches = "HC2 sandwiches"
    if layout.clusters is not None:
        sandwiches = f"CR2 sandwiches over the clusters of {design.cluster}"
    elif sequential or design.weights == "observed":
        sandwiches = "sandwiches over patients"
    return [*said, f"Variances were {sandwiches}, with Satterthwaite's df (Bell 2002)."]
