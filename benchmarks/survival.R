# The R workflow for a time to event. Prints the seconds that the resampling took.
#
#   Rscript survival.R complete|mice FILE RESAMPLES
options(warn = -1)
suppressPackageStartupMessages({library(survival); library(rms); library(mice)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2], na.strings = "", stringsAsFactors = TRUE)
resamples <- as.integer(arguments[3])
x <- table[setdiff(names(table), c("days", "died"))]
y <- Surv(table$days, table$died)

with_mice <- function(rows) {
  training <- cbind(x[rows, ], died = table$died[rows], hazard = nelsonaalen(table[rows, ], days, died))
  terms_of <- function(imputed, i, kept) model.matrix(~ ., complete(imputed, i)[kept, names(x)])[, -1]
  development <- mice(training, m = 5, maxit = 5, printFlag = FALSE)
  pooled <- rowMeans(sapply(1:5, function(i) {
    design <- terms_of(development, i, TRUE)
    coef(coxph(y[rows] ~ design))
  }))
  hidden <- seq_len(2 * nrow(x)) > nrow(x)
  stack <- mice(rbind(training, cbind(x, died = NA, hazard = NA)), m = 5, maxit = 5, ignore = hidden, printFlag = FALSE)
  rowMeans(sapply(1:5, function(i) terms_of(stack, i, hidden) %*% pooled))
}
performance <- function(y, linear) coxph(y ~ linear)[c("coefficients", "concordance")]

set.seed(1)
writeLines(format(system.time(if (arguments[1] == "complete") {
  formula <- reformulate(names(x), quote(Surv(days, died)))
  validate(cph(formula, data = table, x = TRUE, y = TRUE), B = resamples)
} else for (i in seq_len(resamples)) {
  rows <- sample.int(nrow(x), replace = TRUE)
  linear <- with_mice(rows)
  performance(y[rows], linear[rows])
  performance(y, linear)
})[["elapsed"]]))
