# Writes competing_risks.csv and competing_risks.json: simulated patients with three causes, two
# sites and delayed entry, and riskRegression's absolute risks with its default product limit.
suppressPackageStartupMessages({library(survival); library(riskRegression); library(prodlim)})
set.seed(15)
n <- 400
d <- data.frame(x = round(rnorm(n), 2), z = rbinom(n, 1, 0.4), site = sample(c("a", "b"), n, TRUE))
latent <- cbind(
  runif(n, 0, 7),
  rweibull(n, 0.8, 14 * exp(-0.7 * d$x - 0.4 * d$z - 0.4 * (d$site == "b"))),
  rweibull(n, 2, 7 * exp(0.2 * d$x - 0.3 * d$z)),
  rexp(n, 0.04 * exp(0.3 * d$x))
)
d$time <- round(apply(latent, 1, min), 3) + 0.001
d$three <- apply(latent, 1, which.min) - 1
d$status <- pmin(d$three, 2)
d$tied <- ceiling(d$time * 2) / 2
d$entry <- floor(d$time * runif(n) * rbinom(n, 1, 0.5) * 2) / 2
write.csv(d, "competing_risks.csv", row.names = FALSE, quote = FALSE)

control <- coxph.control(eps = 1e-12, toler.chol = 1e-14)
case <- function(formula, data = d, times = c(2, 4), cause = 1, rows = 1:60) {
  data <- data[all.vars(formula)]
  fit <- do.call(CSC, list(formula, data = data, control = control))
  order <- c(cause, setdiff(seq_along(fit$models), cause))
  list(
    coefficients = unname(unlist(lapply(fit$models[order], coef))),
    se = unname(unlist(lapply(fit$models[order], function(model) sqrt(diag(vcov(model)))))),
    risks = t(predictRisk(fit, data[rows, ], times = times, cause = cause))
  )
}
pbc <- survival::pbc
pbc$age <- round(pbc$age, 2)
cases <- list(
  untied = case(Hist(time, status) ~ x + z),
  between = case(Hist(time, status) ~ x + z, times = c(1, 3, 5)),
  tied = case(Hist(tied, status) ~ x + z),
  three = case(Hist(time, three) ~ x + z),
  strata = case(Hist(tied, status) ~ x + z + strata(site)),
  entry = case(Hist(tied, status, entry = entry) ~ x + z),
  pbc = case(Hist(time, status) ~ age + log(bili) + albumin, pbc, 1461, 2, 1:418)
)
jsonlite::write_json(cases, "competing_risks.json", digits = 9)
