# Writes mixed.json: the posterior of a mixed model from pan, with gapfit's priors.
library(pan)
set.seed(1)
who <- rep(1:120, each = 5)
time <- rep(0:4 / 4, 120)
arm <- rep(rbinom(120, 1, 0.5), each = 5)
y <- round(0.3 - 0.6 * time * arm + rnorm(120, 0, 0.7)[who] + rnorm(120, 0, 0.5)[who] * time + rnorm(600, 0, 0.4), 3)
y[time > 0 & runif(600) < 0.3] <- NA
x <- cbind(1, time, arm, time * arm)
posterior <- lapply(1:2, function(q) {
  prior <- list(a = 1, Binv = 0.25, c = q, Dinv = diag(0.25 * q, q))
  fit <- pan(y, who, x, 1:4, 1:q, prior, seed = 1, iter = 41000)
  draws <- cbind(t(fit$beta[, 1, ]), fit$sigma[1, 1, ], t(matrix(fit$psi, q^2)))[-(1:1000), ]
  list(mean = colMeans(draws), sd = apply(draws, 2, sd))
})
jsonlite::write_json(list(y = y, arm = arm, posterior = posterior), "mixed.json", digits = 6, na = "null")
