"""The imputation model, as the design file prespecifies it."""

from gapfit.trials.declared import Declared


class DeclaredImputation(Declared):
    by_arm: bool = False
