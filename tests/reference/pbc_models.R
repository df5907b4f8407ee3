# Writes pbc_models.json. From the project's root: Rscript tests/reference/pbc_models.R
pbc <- read.csv("src/gapfit/data/examples/pbc.csv", na.strings = "", stringsAsFactors = TRUE)
pbc <- na.omit(pbc[c("dead_4y", "age", "sex", "edema", "bili", "albumin", "copper", "stage")])
risks <- function(formula) unname(fitted(glm(formula, binomial, pbc, epsilon = 1e-12)))[1:25]
reference <- list(
  risks = list(
    "age * sex + log(bili) + sqrt(copper) + albumin + albumin^2" =
      risks(dead_4y ~ age * sex + log(bili) + sqrt(copper) + albumin + I(albumin^2)),
    "rcs(age, 4) + rcs(log(bili), 3):sex + edema" =
      risks(dead_4y ~ rms::rcs(age, 4) + rms::rcs(log(bili), 3):sex + edema),
    "rcs(albumin, [3, 3.5, 4]) + edema:age + I(log(copper + 1) / 2)" =
      risks(dead_4y ~ rms::rcs(albumin, c(3, 3.5, 4)) + edema:age + log(copper + 1)),
    "(age + bili + sex)^2 - age:sex" = risks(dead_4y ~ (age + bili + sex)^2 - age:sex)
  ),
  firth = unname(coef(logistf::logistf(
    dead_4y ~ age + edema + factor(stage), pbc, pl = FALSE,
    control = logistf::logistf.control(maxit = 200, xconv = 1e-10, gconv = 1e-10, lconv = 1e-10)
  )))
)
jsonlite::write_json(reference, "tests/reference/pbc_models.json", digits = 12, pretty = TRUE)
