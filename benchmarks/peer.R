# The R workflow that gapfit is timed against.
#
#   Rscript peer.R JOB FILE [OUTCOME RESAMPLES]
#
# Prints the seconds that the job took. Every other column of FILE is a predictor.
options(warn = -1)
arguments <- as.list(commandArgs(trailingOnly = TRUE))
names(arguments) <- c("job", "file", "outcome", "resamples")[seq_along(arguments)]
resamples <- as.integer(arguments$resamples)
for (package in if (arguments$job == "validate-complete") "rms" else c("mice", "mgcv")) {
  suppressPackageStartupMessages(library(package, character.only = TRUE))
}

table <- read.csv(arguments$file, na.strings = "", stringsAsFactors = TRUE)
y <- unlist(table[arguments$outcome], use.names = FALSE)
x <- table[setdiff(names(table), arguments$outcome)]

coefficients_of <- function(predictors, outcome) {
  fit <- glm.fit(model.matrix(~ ., predictors), outcome, family = binomial())
  ifelse(is.na(fit$coefficients), 0, fit$coefficients)
}

performance <- function(outcome, logit) {
  risk <- plogis(logit)
  distance <- abs(gam(outcome ~ s(logit, k = 10), family = binomial)$fitted.values - risk)
  cases <- outcome == 1
  c(
    (mean(rank(risk)[cases]) - (sum(cases) + 1) / 2) / sum(!cases),
    mean((risk - outcome)^2),
    glm.fit(cbind(1, logit), outcome, family = binomial())$coefficients,
    mean(distance), quantile(distance, c(0.5, 0.9)), max(distance), 100 * mean(distance^2)
  )
}

# Each of these fits to the given rows and returns the logit of every patient's risk.
with_mice <- function(rows) {
  training <- cbind(x[rows, ], y = y[rows])
  development <- mice(training, m = 5, maxit = 5, printFlag = FALSE)
  fits <- lapply(1:5, function(i) coefficients_of(complete(development, i)[names(x)], y[rows]))
  pooled <- Reduce(`+`, fits) / 5
  hidden <- seq_len(2 * nrow(x)) > nrow(x)
  stack <- mice(rbind(training, cbind(x, y = NA)), m = 5, maxit = 5, ignore = hidden, printFlag = FALSE)
  logits <- lapply(1:5, function(i) model.matrix(~ ., complete(stack, i)[hidden, names(x)]) %*% pooled)
  drop(Reduce(`+`, logits)) / 5
}

with_patterns <- function(rows) {
  key <- drop(is.na(x) %*% 2^seq_along(x))
  logit <- rep(NA_real_, nrow(x))
  for (patients in split(seq_along(key), key)) {
    has <- !is.na(x[patients[1], ])[1, ]
    usable <- rows[key[rows] == key[patients[1]]]
    if (length(usable) < 2 * ncol(x)) usable <- rows[complete.cases(x[rows, has])]
    beta <- coefficients_of(x[usable, has, drop = FALSE], y[usable])
    logit[patients] <- model.matrix(~ ., x[patients, has, drop = FALSE]) %*% beta
  }
  logit
}

optimism <- function(recipe) {
  for (i in seq_len(resamples)) {
    rows <- sample.int(length(y), replace = TRUE)
    logit <- recipe(rows)
    performance(y[rows], logit[rows]) - performance(y, logit)
  }
}

jobs <- list(
  "stack-one" = function() {
    hidden <- seq_len(nrow(table) + 1) > nrow(table)
    mice(rbind(table, table[1, ]), m = 5, maxit = 5, ignore = hidden, printFlag = FALSE)
  },
  "impute" = function() mice(table, m = 5, maxit = 5, printFlag = FALSE),
  "impute-cart" = function() mice(table, m = 5, maxit = 5, method = "cart", printFlag = FALSE),
  "validate-mi" = function() optimism(with_mice),
  "validate-pattern" = function() optimism(with_patterns),
  "validate-complete" = function() {
    validate(lrm(y ~ ., cbind(x, y = y), x = TRUE, y = TRUE), B = resamples)
  }
)
set.seed(1)
writeLines(format(system.time(jobs[[arguments$job]]())[["elapsed"]]))
