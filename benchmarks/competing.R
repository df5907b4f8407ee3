# The R workflow for competing risks. Prints the seconds that the resampling took.
#
#   Rscript competing.R complete|mice FILE RESAMPLES
options(warn = -1)
suppressPackageStartupMessages({library(survival); library(prodlim); library(riskRegression); library(mice)})
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2], na.strings = "", stringsAsFactors = TRUE)
table$status <- match(table$status, c("censored", "transplant", "death")) - 1
predictors <- setdiff(names(table), c("days", "status"))
formula <- reformulate(predictors, quote(Hist(days, status)))
horizon <- 1461
death <- 2

risks <- function(training, new) predictRisk(CSC(formula, training, cause = death), new, horizon, cause = death)
with_mice <- function(rows) {
  outcome <- table[rows, c("days", "status")]
  auxiliaries <- do.call(cbind, lapply(1:2, function(cause) {
    own <- data.frame(days = outcome$days, ended = as.integer(outcome$status == cause))
    setNames(data.frame(own$ended, nelsonaalen(own, days, ended)), paste0(c("ended", "hazard"), cause))
  }))
  training <- cbind(table[rows, predictors], auxiliaries)
  development <- mice(training, m = 5, maxit = 5, printFlag = FALSE)
  hidden <- seq_len(2 * nrow(table)) > nrow(table)
  new <- cbind(table[predictors], auxiliaries * NA)
  stack <- mice(rbind(training, new), m = 5, maxit = 5, ignore = hidden, printFlag = FALSE)
  rowMeans(sapply(1:5, function(i) risks(cbind(complete(development, i), outcome), complete(stack, i)[hidden, ])))
}
performance <- function(risk, data) {
  Score(list(as.vector(risk)), Hist(days, status) ~ 1, data, times = horizon, cause = death, summary = "ipa", se.fit = FALSE)
}
resample <- function() {
  rows <- sample.int(nrow(table), replace = TRUE)
  risk <- if (arguments[1] == "complete") risks(table[rows, ], table) else with_mice(rows)
  performance(risk[rows], table[rows, ])
  performance(risk, table)
}

set.seed(1)
known <- na.omit(table)
invisible(performance(risks(known, known), known))  # R loads its functions on first use
writeLines(format(system.time(for (i in seq_len(as.integer(arguments[3]))) resample())[["elapsed"]]))
