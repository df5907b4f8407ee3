# Writes formulas.json and formula_fits.json.
# From the project's root: Rscript tests/reference/formulas.R
pbc <- read.csv("src/gapfit/data/examples/pbc.csv", na.strings = "", stringsAsFactors = TRUE)
pbc <- na.omit(pbc[c("copper", "age", "sex", "edema", "bili", "albumin", "stage")])
rcs <- rms::rcs
formulas <- c(
  "I(age/10L)", "I(bili^2L)", "I(bili + 1e1L)", "I(bili^.5)", "rcs(age, 4L)", "(age + bili)^2L",
  "I(-bili^2 + 1)", "I((-bili)^2)", "I(bili^-1)", "I(bili^1/2)", "I(2/bili/3)", "I(bili - -1)",
  "log(10 - -bili)", "log(bili + 0x10)", "log(bili, 2)", "log(bili, base = 10)", "I(2^bili)",
  "(bili - albumin)^2", "(bili + bili)^2", "(bili:age)^2", "(bili + age - albumin)^2",
  "(bili + age + sex)^3", "(bili + age)^2^2", "((bili + age + sex)^2)^2", "(bili * age + sex)^2",
  ". - log(bili)", ". - factor(stage)", ". - rcs(bili, 3)", ". - I(bili)", ". - I(bili^2)",
  ". - bili + log(bili)", ". - bili + bili", ". - bili:age", ". - bili * age", ". - (bili + age)",
  ". - (bili - age)", ".^2 - age", "(. - age)^2", ". * sex - age", ".:sex - age", ". + .:bili",
  ". - stage + factor(stage)", ". + factor(stage)", ". - copper",
  "age + -bili", "age + bili + -bili", "age - -bili", "age + bili - -bili", "age + bili - +bili",
  "age + +bili", "-bili + age", "age + (bili - age)", "age - age + bili", "age + bili - (-bili)",
  "age - (bili + 1)", "age - 1 + 1", "age + 0", "age - 0", "age * 1", "1 * age + bili",
  "age:1 + bili", "(age + 1):bili", "(1 + age) * bili", "age:-bili + sex", "age * -bili",
  "age * (bili - bili)", "(bili - bili) * age + sex", "age * bili - bili:age", "age * bili - age",
  "age:age", "age:bili:age", "age * bili:sex", "age:bili * sex", "(age + bili):(sex + edema)",
  "sex/age", "age %in% sex", "sex:edema", "sex + sex:edema", "sex * edema - sex",
  "age:sex + age:edema", "age:bili + age:sex", "age:sex + age:bili", "age + age:sex:edema",
  "age * sex * edema - age:sex", "bili:age + age:edema:sex", "rcs(age, 3) + age:sex",
  "age + rcs(age, 3):sex", "factor(stage) + stage:age", "stage + factor(stage):age",
  "factor(stage) + I(1 * stage):age", "factor(sex) + sex:age", "factor(stage) * age",
  "rcs(age, parms = 4)", "rcs(age, nk = 4)", "rcs(age, c(40, 60, 50))", "rcs(age, label = 4)",
  "log1p(bili) + age - log(bili + 1)", "I(bili) + age - bili", "age +\n bili", "age # + bili",
  "I(bili / albumin^2)", "log(bili / albumin) * sex", "rcs(bili / albumin, 3)", "abs(age - 50)",
  "I(age > 50)", "I(age > 50):bili", "I(age > 50) * bili", "I(age > 50):sex", "I((age > 50) * bili)",
  "I(sex == 'f')", "I(age > 50 & sex == 'f' | bili > 3)", "I(age > 50 | sex == 'm' & bili > 3)",
  "I(!age > 50 & bili > 2)", "I(!(age > 50 & bili > 2))", "I(stage %in% c(1, 4))",
  "I(!stage %in% c(1, 4))", "I(bili + stage %in% c(3, 4))", "I(-stage %in% c(-3, -4) * bili)",
  "I(stage^2 %in% c(4, 9))", "I(bili * (stage %in% c(3, 4)))", "I(bili * stage %in% c(3, 4))",
  "I((age > 50) == TRUE)", "I((age > 50) + (bili > 2))", "I(bili > albumin)", "factor(age > 50)",
  "pmin(age, 60) + pmax(bili - 2, 0)", "pmax(bili, albumin, 3.5)", "I(age - min(age))",
  "as.factor(stage)", "relevel(factor(stage), ref = '3'):age", "relevel(factor(stage), ref = 2)",
  "factor(log(bili))", "age + offset(10 * bili)", "offset(bili)", "offset(bili) + offset(age) + sex",
  "bili + offset(bili^2)", "age + offset(50 * (sex == 'm'))", "age * offset(bili)", "offset(bili)^2"
)
# Fitted values say what the model spans, whatever its columns are called.
fit <- function(text) {
  tryCatch({
    model <- suppressWarnings(lm(as.formula(paste("copper ~", text)), pbc))
    unname(fitted(model))[1:6]
  }, error = function(error) numeric())
}
jsonlite::write_json(sapply(formulas, fit, simplify = FALSE), "tests/reference/formulas.json",
                     digits = 6, pretty = TRUE)

# Coefficients and standard errors. A status of 1 stands for a third kind of ending.
library(survival, warn.conflicts = FALSE)
pbc <- read.csv("src/gapfit/data/examples/pbc.csv", na.strings = "", stringsAsFactors = TRUE)
pbc$status <- ifelse(pbc$died == 1, 2, pbc$id %% 5 == 0)
pbc <- na.omit(pbc[c("days", "status", "dead_4y", "age", "sex", "bili", "albumin", "stage")])
sides <- c(
  "I(bili / albumin^2) + I(age > 50 & sex == 'f') + pmin(age, 60)",
  "relevel(factor(stage), ref = '3') + age + offset(log(bili))"
)
table_of <- function(model) list(estimate = unname(coef(model)), se = unname(sqrt(diag(vcov(model)))))
fits <- list()
for (side in sides) {
  for (left in c("dead_4y", "days", "Surv(days, status == 2)", "Surv(days, status %in% c(1, 2))")) {
    text <- paste(left, "~", side)
    fits[[text]] <- table_of(switch(left,
      dead_4y = glm(as.formula(text), binomial, pbc, control = list(epsilon = 1e-14)),
      days = lm(as.formula(text), pbc),
      coxph(as.formula(text), pbc, control = coxph.control(eps = 1e-11))
    ))
  }
}
jsonlite::write_json(fits, "tests/reference/formula_fits.json", digits = 10, pretty = TRUE)
