"""Imputation that is compatible with a regression (Bartlett et al. 2015).

A predictor is drawn from its model given the other predictors, times the likelihood of the row's
outcome under freshly drawn coefficients of the regression itself. So whatever the formula says of
curves, products, hazards or rates, the imputations keep.
"""
