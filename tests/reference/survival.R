# Writes survival.json. Times are rounded up to years, so that nearly all are tied.
suppressPackageStartupMessages({library(survival); library(Hmisc)})
pbc <- read.csv("../../src/gapfit/data/examples/pbc.csv", na.strings = "")
pbc$years <- ceiling(pbc$days / 365.25)
fit <- coxph(Surv(years, died) ~ age + edema + log(bili) + albumin, pbc, control = coxph.control(eps = 1e-12, toler.chol = 1e-14))
risk_by <- function(model, data, horizon) 1 - drop(summary(survfit(model, data), times = horizon)$surv)
baseline <- survfit(fit, data.frame(age = 0, edema = "none", bili = 1, albumin = 0))

# Scores of risks that are tied, and are not this model's own.
pbc$risk <- round(plogis(-2 + 1.2 * log(pbc$bili) + 0.03 * (pbc$age - 50)), 2)
linear <- log(-log(1 - pbc$risk))
early <- data.frame(years = pmin(pbc$years, 4), died = pbc$died * (pbc$years <= 4))
spline <- data.frame(early, rcspline.eval(linear, nk = 3, inclx = TRUE))
gaps <- abs(risk_by(coxph(Surv(years, died) ~ ., spline), spline, 4) - pbc$risk)
concord <- function(...) concordance(Surv(years, died) ~ risk, pbc, reverse = TRUE, ...)$concordance
ridge <- coxph(Surv(years, died) ~ ridge(age, albumin, theta = 30 * 417 / 418), pbc)
jsonlite::write_json(list(
  coefficients = coef(fit), se = sqrt(diag(vcov(fit))), ridge = coef(ridge),
  baseline = baseline$surv[baseline$n.event > 0],
  risk_4 = risk_by(fit, pbc, 4), risk_7.5 = risk_by(fit, pbc, 7.5),
  own_c = fit$concordance[["concordance"]], own_brier = brier(fit, times = 4, efron = TRUE)$brier,
  scores = list(
    C = concord(), C_Uno = concord(timewt = "n/G2", ymax = 4),
    Slope = coef(coxph(Surv(years, died) ~ linear, early))[[1]],
    `O/E` = (1 - summary(survfit(Surv(years, died) ~ 1, pbc), times = 4)$surv) / mean(pbc$risk),
    Eavg = mean(gaps), E50 = median(gaps), E90 = quantile(gaps, 0.9)[[1]], Emax = max(gaps)
  )
), "survival.json", digits = 10, auto_unbox = TRUE)
