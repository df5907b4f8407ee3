# Writes mmrm.json: a simulated trial of three arms, fits of it by mmrm, and conditional means.
# Those are worked out the slow way, with a fit for each patient left out and a solve for each gap.
library(mmrm)
set.seed(4)
n <- 90
arms <- c("placebo", "low", "high")
wide <- data.frame(id = 1:n, arm = rep(arms, n / 3), site = sample(1:3, n, TRUE),
                   sex = rep(c("f", "m"), each = n / 2), y_0 = round(rnorm(n, 20, 4), 1))
dose <- match(wide$arm, arms) - 1
level <- rexp(n, 0.5)
y <- sapply(1:4, function(v) {
  round(0.6 * wide$y_0 + wide$site + level * sqrt(v) - dose * v + rnorm(n, 0, 1 + v / 3 + dose / 3), 1)
})
wide$first <- ifelse(runif(n) < 0.35, sample(1:4, n, TRUE, c(1, 3, 3, 3)), NA)
reasons <- c("jump", "copy", "increments", "last", "moved")
wide$why <- NA
wide$why[!is.na(wide$first)] <- rep_len(reasons, sum(!is.na(wide$first)))
after <- col(y) >= ifelse(is.na(wide$first), 5, wide$first)
y[after & runif(4 * n) < 0.7 | runif(4 * n) < 0.06] <- NA
wide[paste0("y_", 1:4)] <- y

long_form <- function(y) {
  rows <- wide[rep(1:n, 4), c("id", "arm", "site", "sex", "y_0")]
  transform(rows, y = c(y), visit = factor(rep(1:4, each = n)), id = factor(id),
            arm = factor(arm, arms), site = factor(site))
}
fit <- function(terms, covariance, data, ...) {
  mmrm(as.formula(paste("y ~ 0 + visit + visit:(", terms, ") +", covariance)), data,
       optimizer = "BFGS", optimizer_control = list(reltol = 1e-15, maxit = 1000),
       accept_singular = FALSE, ...)
}
effect <- function(terms, covariance, name) {
  plain <- fit(terms, covariance, long_form(y))
  adjusted <- fit(terms, covariance, long_form(y), method = "Kenward-Roger", vcov = "Kenward-Roger-Linear")
  row <- as.numeric(names(coef(plain)) == name)
  c(df_1d(plain, row)[c("est", "se", "df")], adjusted_se = df_1d(adjusted, row)$se,
    adjusted_df = df_1d(adjusted, row)$df, deviance = deviance(plain))
}
structures <- c(unstructured = "us", toeplitz = "toeph", ar1 = "ar1h", `compound-symmetry` = "csh")
fits <- lapply(structures, function(s) effect("arm + y_0 + site", paste0(s, "(visit | id)"), "visit4:armhigh"))
fits$by_arm <- effect("arm + y_0 + site", "us(visit | arm / id)", "visit4:armhigh")
fits$interaction <- effect("arm * sex + y_0 + site", "us(visit | id)", "visit4:armhigh:sexm")

# Values after "copy" are replaced. The others are kept, and modelled only after "moved".
analysed <- replace(y, after & wide$why %in% "copy", NA)
modelled <- long_form(replace(y, after & !wide$why %in% "moved", NA))
conditional <- function(without, covariance) {
  model <- fit("arm + y_0", covariance, modelled[modelled$id != without, ])
  sigmas <- VarCorr(model)
  if (!is.list(sigmas)) sigmas <- setNames(rep(list(sigmas), 3), arms)
  means <- function(data) matrix(model.matrix(~ 0 + visit + visit:(arm + y_0), data) %*% coef(model), n)
  own <- means(modelled)
  placebo <- means(transform(modelled, arm = factor("placebo", arms)))
  last <- sapply(1:n, function(i) {
    if (!is.na(analysed[i, 4])) return(analysed[i, 4])
    mu <- own[i, ]
    s <- sigmas[[wide$arm[i]]]
    r <- sigmas$placebo
    b <- which(after[i, ])
    a <- which(!after[i, ])
    why <- if (length(b)) wide$why[i] else "moved"
    before <- function(m) c(wide$y_0[i], m[i, ])[b[1]]
    if (why == "copy") mu <- placebo[i, ]
    if (why == "jump") mu[b] <- placebo[i, b]
    if (why == "increments") mu[b] <- before(own) + placebo[i, b] - before(placebo)
    if (why == "last") mu[b] <- before(own)
    if (why == "copy" || why %in% c("jump", "increments") && !length(a)) {
      s <- r
    } else if (why %in% c("jump", "increments")) {
      slope <- r[b, a, drop = FALSE] %*% solve(r[a, a])
      s[b, a] <- slope %*% s[a, a]
      s[a, b] <- t(s[b, a])
      s[b, b] <- r[b, b] - slope %*% (r[a, a] - s[a, a]) %*% t(slope)
    }
    seen <- which(!is.na(analysed[i, ]))
    if (!length(seen)) return(mu[4])
    mu[4] + sum(s[4, seen] * solve(s[seen, seen], analysed[i, seen] - mu[seen]))
  })
  kept <- cbind(wide, last)[wide$id != without, ]
  coef(lm(last ~ 0 + factor(arm, arms) + I(y_0 - mean(y_0)), kept))[1:3]
}
jackknifed <- lapply(c(shared = "us(visit | id)", by_arm = "us(visit | arm / id)"), function(covariance) {
  each <- t(sapply(1:n, conditional, covariance))
  list(means = unname(conditional(0, covariance)), covariance = unname(cov(each) * (n - 1)^2 / n))
})
jsonlite::write_json(list(data = wide, fits = fits, conditional = jackknifed), "mmrm.json",
                     dataframe = "columns", digits = 8, auto_unbox = TRUE, na = "null")
