# Writes clusters.json. From the project's root: Rscript tests/reference/clusters.R
library(sandwich)
library(survival)
set.seed(1)
site <- rep(1:15, times = sample(5:25, 15, TRUE))
n <- length(site)
data <- data.frame(site, age = round(rnorm(n, 60, 10)), beds = round(rlnorm(15, 5, 0.5))[site])
linear <- 0.04 * (data$age - 60) + rnorm(15, 0, 0.7)[site]
data$score <- round(linear + rnorm(n), 2)
data$died <- rbinom(n, 1, plogis(linear))
data$visits <- rpois(n, exp(linear))
data$years <- ceiling(pmin(rexp(n, exp(linear) / 4), 12))
exact <- glm.control(epsilon = 1e-14, maxit = 100)

# CR2 and its degrees of freedom by their definitions, with matrices of a row for each patient.
by_definition <- function(fit) {
  x <- model.matrix(fit) * sqrt(fit$weights)
  bread <- solve(crossprod(x))
  left <- diag(n) - x %*% bread %*% t(x)
  parts <- lapply(split(1:n, site), function(rows) {
    parts <- eigen(left[rows, rows], symmetric = TRUE)
    root <- parts$vectors %*% (t(parts$vectors) / sqrt(parts$values))
    bread %*% t(x[rows, ]) %*% root %*% left[rows, ]
  })
  totals <- sapply(parts, `%*%`, residuals(fit, "pearson"))
  df <- sapply(1:3, function(term) {
    values <- eigen(crossprod(sapply(parts, function(part) part[term, ])))$values
    sum(values)^2 / sum(values^2)
  })
  list(se = unname(sqrt(rowSums(totals^2))), df = df)
}
cox <- coxph(Surv(years, died) ~ age + beds, data, cluster = site)
left_out <- sapply(1:15, function(s) coef(coxph(Surv(years, died) ~ age + beds, data[site != s, ])))
reference <- list(
  data = as.list(data),
  score = by_definition(glm(score ~ age + beds, gaussian, data)),
  died = by_definition(glm(died ~ age + beds, binomial, data, control = exact)),
  visits = by_definition(glm(visits ~ age + beds, poisson, data, control = exact)),
  sandwich = unname(sqrt(diag(vcovCL(lm(score ~ age + beds, data), site, type = "HC2")))),
  cox = list(
    scores = unname(t(rowsum(residuals(cox, "score"), site))),
    uncorrected = unname(sqrt(diag(vcov(cox)))),
    jackknife = unname(sqrt(rowSums((left_out - coef(cox))^2)))
  )
)
jsonlite::write_json(reference, "tests/reference/clusters.json", digits = 12, auto_unbox = TRUE)
