"""The settings of `trial`, as the caller gives them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gapfit.data.values import Level
from gapfit.errors import SettingError, require_choice, require_count
from gapfit.imputation.options import Delta
from gapfit.seeds import DEFAULT_SEED
from gapfit.workers import ONE_CORE, Workers

METHODS = ("imputation", "mmrm", "conditional-mean")
_ONLY_FOR = {
    "variance": ["imputation"],
    "df": ["mmrm"],
    "covariance": ["mmrm", "conditional-mean"],
    "covariance_by_arm": ["mmrm", "conditional-mean"],
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    method: str = "imputation"
    m: int = 25
    variance: str = "rubin"
    resamples: int = 200
    df: str = "kenward-roger"  # or "satterthwaite", for MMRM
    covariance: str = "unstructured"  # between visits, for MMRM and conditional means
    covariance_by_arm: bool = False
    assume: str | None = None  # in place of the design's assumptions
    reference: Level | None = None
    delta: Sequence[Delta] = ()
    versus: Level | None = None
    contrasts: Sequence[tuple[str, str]] = ()
    arms_only: bool = False
    seed: int = DEFAULT_SEED
    workers: Workers = ONE_CORE

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_count("m", self.m, least=2)
        require_count("resamples", self.resamples, least=10)
        require_count("seed", self.seed, least=0)
        require_choice("variance", self.variance, ["rubin", "bootstrap"])
        require_choice("df", self.df, ["kenward-roger", "satterthwaite"])
        for name, methods in _ONLY_FOR.items():
            if self.method not in methods and getattr(self, name) != getattr(Settings, name):
                raise SettingError(
                    f"{name} has no meaning for method={self.method!r}; leave it out, or use "
                    f"method={methods[0]!r}."
                )
