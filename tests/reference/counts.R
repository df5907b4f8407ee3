# Writes counts.json. From the project's root: Rscript tests/reference/counts.R
set.seed(1)
n <- 400
data <- data.frame(
  age = round(rnorm(n, 60, 10)), marker = round(rlnorm(n), 2),
  arm = sample(c("a", "b", "c"), n, TRUE), days = round(runif(n, 30, 2000))
)
rate <- exp(-7.5 + 0.02 * data$age + 0.4 * log(data$marker) - 0.5 * (data$arm == "b"))
data$admissions <- rnbinom(n, size = 4, mu = rate * data$days)
exact <- glm.control(epsilon = 1e-14, maxit = 100)
old <- data[1:250, ]
new <- data[251:n, ]
fit <- glm(admissions ~ age + log(marker) + arm + offset(log(days)), poisson, old, control = exact)
y <- new$admissions
expected <- predict(fit, new, type = "response")
line <- coef(glm(y ~ log(expected), poisson, control = exact))
curve <- fitted(glm(y ~ rms::rcs(log(expected), 4), poisson, control = exact))
reference <- list(
  data = as.list(data), coefficients = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))),
  expected = unname(expected),
  scores = list(
    Deviance = mean(poisson()$dev.resids(y, expected, 1)), "O/E" = sum(y) / sum(expected),
    Intercept = line[[1]], Slope = line[[2]],
    CITL = coef(glm(y ~ offset(log(expected)), poisson, control = exact))[[1]],
    Eavg = mean(abs(curve - expected)), Emax = max(abs(curve - expected))
  )
)
jsonlite::write_json(reference, "tests/reference/counts.json", digits = 12, auto_unbox = TRUE)
