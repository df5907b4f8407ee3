"""Rubin's rules, with Barnard and Rubin's degrees of freedom, and the Wald test D1."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.table import as_names
from gapfit.errors import DataError, SettingError, require_level
from gapfit.imputation.origins import Origin, coefficients_named
from gapfit.notices import Notice


@dataclass(frozen=True, repr=False, eq=False)
class Pooled:
    """One analysis of each imputation, combined by Rubin's rules.

    `Imputations.analyse` and `gapfit.pool` return it.

    Attributes:
        terms: The coefficients' names.
        estimates: Each imputation's coefficients, shaped (imputations, terms).
        covariances: Their covariances, shaped (imputations, terms, terms).
        df_complete: What the degrees of freedom would be with no gaps.
        ratio: What the exponent of a coefficient is called, if it means anything.
        notices: What was inferred, left out or found doubtful.
        origins: The columns that each coefficient is made of, where that is known.
        df_by_term: In place of `df_complete`, where coefficients differ in it.
        clusters: How many clusters the covariances allow for, if they do.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> pooled = gf.impute(air, m=3, iterations=2).analyse("Ozone ~ Wind + Temp")
        >>> pooled.summary().index.tolist()
        ['(Intercept)', 'Wind', 'Temp']
        >>> bool(pooled.wald(["Wind", "Temp"])["p"] < 0.05)
        True
    """

    terms: tuple[str, ...]
    estimates: Matrix
    covariances: Cube
    df_complete: float
    ratio: str | None = None
    notices: tuple[Notice, ...] = ()
    origins: tuple[Origin, ...] = ()
    df_by_term: Vector | None = None
    clusters: int | None = None

    @property
    def m(self) -> int:
        """The number of imputations."""
        return len(self.estimates)

    @cached_property
    def _within(self) -> Matrix:
        return self.covariances.mean(axis=0)

    @cached_property
    def _between(self) -> Matrix:
        """With the correction for finitely many imputations."""
        deviations = self.estimates - self.estimates[0]  # exactly zero when nothing was imputed
        deviations = deviations - deviations.mean(axis=0)
        return (1 + 1 / self.m) * deviations.T @ deviations / max(self.m - 1, 1)

    @property
    def covariance(self) -> pd.DataFrame:
        """The total covariance of the pooled estimates: within and between imputations."""
        return pd.DataFrame(self._within + self._between, list(self.terms), list(self.terms))

    def summary(self, level: float = 0.95, *, exponentiate: bool | None = None) -> pd.DataFrame:
        """The pooled estimates, with their intervals and tests.

        Args:
            level: The confidence level.
            exponentiate: Whether to add ratios with their limits. By default, logistic and Cox
                models do.

        Returns:
            A row for each term, with `estimate`, `se`, `lower`, `upper`, `statistic`, `df` and `p`.
            `riv` is the relative increase in variance from the gaps, and `fmi` the fraction of
            missing information.
        """
        from scipy.special import stdtr, stdtrit

        require_level(level)
        estimate = self.estimates.mean(axis=0)
        within, between = np.diag(self._within), np.diag(self._between)
        with np.errstate(all="ignore"):
            se, share = np.sqrt(within + between), between / (within + between)
            df, statistic, riv = self._barnard_rubin(share), estimate / se, between / within
        margin = stdtrit(df, (1 + level) / 2) * se
        table = {
            "estimate": estimate,
            "se": se,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "statistic": statistic,
            "df": df,
            "p": 2 * stdtr(df, -np.abs(statistic)),
            "riv": riv,
            "fmi": np.where(share > 0, share + (1 - share) * 2 / (df + 3), 0.0),
        }
        if self.ratio if exponentiate is None else exponentiate:
            name = self.ratio or "ratio"
            with np.errstate(over="ignore"):
                table[name] = np.exp(estimate)
                table |= {f"{name}_{end}": np.exp(table[end]) for end in ("lower", "upper")}
        return pd.DataFrame(table, pd.Index(self.terms, name="term"))

    def _barnard_rubin(self, share: Vector) -> Vector:
        complete = self.df_complete if self.df_by_term is None else self.df_by_term
        observed = complete * (1 - 2 / (complete + 3)) * (1 - share)
        df = 1 / (share**2 / max(self.m - 1, 1) + 1 / observed)
        return np.where(share > 0, df, complete)

    def wald(self, terms: str | Sequence[str]) -> pd.Series:
        """Test that several coefficients are all zero (D1; Li, Raghunathan and Rubin 1991).

        Args:
            terms: One name or several. A name stands for every term that holds it. `"age"` tests
                its powers, transforms, splines and interactions, and `"age:sex"` every
                coefficient that involves both columns.

        Returns:
            `F`, `df1`, `df2`, `p`, and `riv`, the mean relative increase in variance.
        """
        named = (coefficients_named(str(n), self.terms, self.origins) for n in as_names(terms))
        chosen = sorted(set[int]().union(*named))
        if not chosen:
            raise SettingError("Name at least one term to test.")
        if np.isnan(self._within[np.ix_(chosen, chosen)]).any():
            raise DataError(
                "These fits give standard errors but no covariances, so they have no joint test; "
                "give gapfit.pool the estimates and their covariances."
            )
        if self._too_few_clusters(chosen):
            raise DataError(
                f"Too few clusters inform these {len(chosen)} coefficients for a joint test; "
                "test fewer."
            )
        ((statistic, riv),) = self._d1(np.array([chosen]))
        if np.isnan(statistic):
            raise DataError("These terms repeat each other, so they have no joint test; drop one.")
        return pd.Series(self._f_test(chosen, statistic, riv), ["F", "df1", "df2", "p", "riv"])

    def p_values(self, groups: Sequence[Sequence[int]]) -> list[float]:
        """The p of `wald` for each group of coefficients' indices, or 1 where it has none.

        Where the clusters are too few for that test, it is Bonferroni's.
        """
        found = [1.0] * len(groups)
        estimable = (np.diag(self._within) > 0).tolist()
        by_size: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for number, group in enumerate(groups):
            chosen = [index for index in group if estimable[index]]
            if len(chosen) > 1 and self._too_few_clusters(chosen):
                least = min(self.p_values([[index] for index in chosen]))
                found[number] = min(1.0, len(chosen) * least)
            elif chosen and not self._too_few_clusters(chosen):
                by_size[len(chosen)][number] = chosen
        for alike in by_size.values():
            statistics = self._d1(np.array(list(alike.values()))).tolist()
            for (number, chosen), (statistic, riv) in zip(alike.items(), statistics, strict=True):
                if not math.isnan(statistic):
                    found[number] = self._f_test(chosen, statistic, riv)[3]
        return found

    def _df_complete(self, chosen: list[int]) -> float:
        return self.df_complete if self.df_by_term is None else self.df_by_term[chosen].min()

    def _too_few_clusters(self, chosen: list[int]) -> bool:
        return self.clusters is not None and self._df_complete(chosen) < len(chosen)

    def _d1(self, groups: Indices) -> Matrix:
        """The statistic and the `riv` of each row of indices. NaN where terms repeat each other."""
        count, blocks = groups.shape[1], (groups[:, :, None], groups[:, None, :])
        scales = np.sqrt(np.diag(self._within)[groups])
        with np.errstate(all="ignore"):
            correlations = self._within[blocks] / (scales[:, :, None] * scales[:, None, :])
            correlations[~np.isfinite(correlations).all(axis=(1, 2))] = 0.0
            testable = np.linalg.cond(correlations) <= 1e12
        within, between = self._within[blocks][testable], self._between[blocks][testable]
        estimates = self.estimates.mean(axis=0)[groups[testable], None]
        riv = np.trace(np.linalg.solve(within, between), axis1=1, axis2=2) / count
        squares = (estimates * np.linalg.solve(within, estimates)).sum(axis=(1, 2))
        found = np.full((len(groups), 2), np.nan)
        found[testable] = np.column_stack([squares / (count * (1 + riv)), riv])
        return found

    def _f_test(self, chosen: list[int], statistic: float, riv: float) -> tuple[float, ...]:
        from scipy.special import chdtrc, fdtrc

        count = len(chosen)
        complete = self._df_complete(chosen)
        if self.clusters is not None:  # as Hotelling's test (Pustejovsky and Tipton 2018)
            statistic *= (complete - count + 1) / complete
            complete -= count - 1
        df = self._reiter(count, riv, complete)
        p = chdtrc(count, count * statistic) if math.isinf(df) else fdtrc(count, df, statistic)
        return statistic, count, df, p, riv

    def _reiter(self, count: int, riv: float, complete: float) -> float:
        """The denominator's degrees of freedom, for small samples as in Reiter (2007)."""
        t = count * (self.m - 1)
        if riv == 0:
            return complete
        large = t * (1 + 1 / count) * (1 + 1 / riv) ** 2 / 2
        if t > 4:
            large = 4 + (t - 4) * (1 + (1 - 2 / t) / riv) ** 2
        if math.isinf(complete):
            return large
        v = complete * (1 - 2 / (complete + 3))
        a = riv * t / (t - 2) if t > 4 else math.inf
        less_two, less_four = v - 2 * (1 + a), v - 4 * (1 + a)
        if less_four <= 0:  # outside Reiter's approximation: combine as Barnard and Rubin do
            return 1 / (1 / large + (1 + riv) / v)
        correction = (
            less_two / ((1 + a) ** 2 * less_four)
            + 8 * less_two / ((1 + a) * less_four**2)
            + 4 / ((1 + a) * less_four)
            + 4 / (less_four * less_two)
            + 16 * less_two / less_four**3
            + 8 / less_four**2
        )
        return 4 + 1 / (1 / less_four + a**2 * correction / (t - 4))

    @property
    def advised_m(self) -> int:
        """Imputations for standard errors that would vary by 5% on a rerun (von Hippel 2020)."""
        fmi = float(np.clip(self.summary()["fmi"].max(), 1e-9, 1 - 1e-9))
        upper = 1 / (1 + (1 - fmi) / fmi * math.exp(-1.96 * math.sqrt(2 / self.m)))
        return max(2, math.ceil(1 + 0.5 * (upper / 0.05) ** 2))

    @property
    def allowance(self) -> str:
        """A sentence on any clusters that the standard errors allow for."""
        if self.clusters is None:
            return ""
        return f"Standard errors allow for {self.clusters:,} clusters."

    def brief(self) -> pd.DataFrame:
        """The columns of `summary` that are printed."""
        columns = ["estimate", "se", "lower", "upper", "p", "fmi", *filter(None, [self.ratio])]
        return self.summary()[columns]

    def __repr__(self) -> str:
        heading = "No value was imputed."
        if self._between.any():
            heading = f"Pooled over {self.m} imputations ({self.advised_m} advised)."
        if self.clusters is not None:
            heading += f" {self.allowance}"
        table = self.brief().rename_axis(None).to_string(float_format="{:.4g}".format)
        return "\n".join([heading, table, *(f"- {notice}" for notice in self.notices)])
