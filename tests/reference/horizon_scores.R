# Writes horizon_scores.json: simulated patients, mostly censored, with tied times and tied risks.
suppressPackageStartupMessages({library(survival); library(riskRegression); library(prodlim)})
set.seed(7)
n <- 400
horizon <- 5.5
d <- data.frame(x = round(rnorm(n), 2), z = rbinom(n, 1, 0.4))
latent <- cbind(rexp(n, 0.16 * exp(0.4 * d$x + 0.5 * d$z)), rexp(n, 0.07 * exp(0.8 * d$x)), rexp(n, 0.05))
d$exact <- round(apply(latent, 1, min), 6)
d$time <- ceiling(d$exact)
d$status <- apply(latent, 1, which.min) - 1
d$event <- as.integer(d$status == 1)
d$entry <- pmin(sample(0:6, n, TRUE, c(8, 3, 2, 2, 1, 1, 1)), d$time - 1)
d$risk <- round(plogis(-0.9 + 0.7 * d$x + 0.2 * d$z), 2)
d$linear <- log(-log(1 - d$risk))

scored <- function(formula, data = d, ...) {
  found <- Score(list(data$risk), formula, data, times = horizon, summary = "ipa", se.fit = FALSE, ...)
  list(AUC = found$AUC$score$AUC, Brier = found$Brier$score$Brier[2], Brier_scaled = found$Brier$score$IPA[2])
}
incidence <- function(curve) {
  at <- summary(curve, times = horizon)
  list(risk = at$pstate[, 2], se = at$std.err[, 2], at_risk = sum(at$n.risk))
}
curve <- survfit(Surv(time, factor(status)) ~ 1, d)
d$pseudo <- jackknife(prodlim(Hist(time, status) ~ 1, d), times = horizon, cause = 1)[, 1]
squares <- function(formula, start) {
  coef(glm(formula, quasi("cloglog"), d, start = start, mustart = d$risk, control = list(epsilon = 1e-15, maxit = 200)))
}
early <- transform(d, event = event * (time <= horizon))
# Nothing after the horizon may inform the model of censoring.
stopped <- transform(d, status = ifelse(exact > horizon, 2, status))
censoring <- coxph(Surv(exact, status == 0) ~ x + z, stopped)
exposure <- predict(censoring, transform(stopped, exact = pmin(exact, horizon)), type = "expected")
jsonlite::write_json(list(
  data = d[c("x", "z", "entry", "exact", "time", "status", "event", "risk")],
  one_cause = scored(Surv(time, event) ~ 1),
  competing = c(scored(Hist(time, status) ~ 1, cause = 1), list(
    Slope = squares(pseudo ~ linear, c(0, 1))[[2]], CITL = squares(pseudo ~ offset(linear), 0)[[1]],
    `O/E` = incidence(curve)$risk / mean(d$risk)
  )),
  by_predictors = c(
    scored(Hist(exact, status) ~ x + z, stopped, cause = 1, cens.model = "cox"),
    mean_weight = mean((stopped$status > 0) * exp(exposure))
  ),
  incidence = incidence(curve),
  delayed_incidence = incidence(survfit(Surv(entry, time, factor(status)) ~ 1, d, id = seq_len(n))),
  delayed = list(
    C = concordance(Surv(entry, time, event) ~ risk, d, reverse = TRUE)$concordance,
    Slope = coef(coxph(Surv(entry, time, event) ~ linear, early, control = coxph.control(eps = 1e-11)))[[1]]
  )
), "horizon_scores.json", digits = 10, auto_unbox = TRUE, dataframe = "columns")
