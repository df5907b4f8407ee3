# Writes formulas.json. From the project's root: Rscript tests/reference/formulas.R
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
  "log1p(bili) + age - log(bili + 1)", "I(bili) + age - bili", "age +\n bili", "age # + bili"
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
