# Writes strata.json. Times are rounded up to half years, a third of the deaths are censored, and
# entries are made up so that they tie with deaths.
suppressPackageStartupMessages({library(survival); library(glmnet)})
pbc <- read.csv("../../src/gapfit/data/examples/pbc.csv", na.strings = "")
pbc$time <- ceiling(pbc$days / 182.625)
pbc$entry <- floor(pbc$time * ((7 * pbc$id) %% 10) / 14)
pbc$event <- pbc$died * (pbc$id %% 3 != 0)
pbc$site <- c("a", "b", "c")[1 + (pbc$id %/% 2) %% 3]
pbc$older <- ifelse(pbc$age > 50, "yes", "no")
pbc$team <- pbc$id %% 12
pbc$untied <- pbc$days + pbc$id / 1000
exact <- coxph.control(eps = 1e-12, toler.chol = 1e-14)
shown <- pbc[1:24, ]

described <- function(formula) {
  fit <- coxph(formula, pbc, control = exact, model = TRUE)
  risks <- sapply(seq_len(nrow(shown)), function(row) {
    1 - summary(survfit(fit, shown[row, ]), times = c(4, 8, 11))$surv
  })
  list(formula = deparse1(formula), coefficients = coef(fit), se = sqrt(diag(vcov(fit))), risks = t(risks), zph = cox.zph(fit)$table)
}
both <- Surv(entry, time, event) ~ age + edema + log(bili) + strata(site)
fit <- coxph(both, pbc, control = exact, model = TRUE)
single <- cox.zph(coxph(Surv(entry, time, event) ~ age + edema + log(bili), pbc, control = exact))

x <- cbind(pbc$age, log(pbc$bili), pbc$albumin, pbc$id %% 7, pbc$sex == "m")
lasso <- function(y) as.vector(coef(glmnet(x, y, family = "cox", lambda = c(40, 20, 8) / 418, control = list(thresh = 1e-13), cox.ties = "efron"))[, 3])
jsonlite::write_json(list(
  models = list(
    strata = described(Surv(time, event) ~ age + edema + log(bili) + strata(site)),
    entry = described(Surv(entry, time, event) ~ age + edema + log(bili)),
    both = described(both),
    crossed = described(Surv(entry, time, event) ~ log(bili) + albumin + strata(site, older))
  ),
  slopes = coef(coxph(Surv(entry, time, event) ~ age * strata(site), pbc, control = exact)),
  ridge = coef(coxph(Surv(entry, time, event) ~ ridge(age, albumin, theta = 30 * 417 / 418) + strata(site), pbc)),
  scores = rowsum(residuals(fit, "score"), pbc$team),
  scaled_schoenfeld = list(time = single$time, y = single$y),
  lasso = lasso(Surv(pbc$untied, pbc$event)),
  lasso_both = lasso(stratifySurv(Surv(pbc$entry, pbc$time, pbc$event), pbc$site))
), "strata.json", digits = 10, auto_unbox = TRUE)
