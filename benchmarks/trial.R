# The steps of time-ordered imputation, done with mice and pan on the simulated trial.
#
#   Rscript trial.R impute FILE M ITERATIONS
#
# One forward pass for each imputation, which is less work than gapfit's sweeps over skipped items.
# pan is fitted afresh at each of the seven visits, with ITERATIONS each time.
options(warn = -1)
suppressPackageStartupMessages({library(mice); library(pan); library(splines)})
arguments <- commandArgs(trailingOnly = TRUE)
iterations <- as.integer(arguments[4])
given <- read.csv(arguments[2], na.strings = "", stringsAsFactors = TRUE)[-1]
for (name in grep("^sedation", names(given), value = TRUE)) {
  given[[name]] <- ordered(given[[name]], c("none", "mild", "severe"))
}
variables <- c("panss", "bmi", "sedation", "movement", "qol", "adherence")
baseline <- c("age", "sex", "site", "schooling", paste0(variables, "_0"), "drug1")
months_of <- function(name) Filter(function(m) paste0(name, "_", m) %in% names(given), 0:18)
before <- function(name, month, lags = 1) {
  paste0(name, "_", tail(Filter(function(m) m < month, months_of(name)), lags))
}
latest <- function(d, month) setNames(d[sapply(variables, before, month)], variables)
seen <- Reduce(pmax, lapply(1:18, function(m) m * (rowSums(!is.na(given[endsWith(names(given), paste0("_", m))])) > 0)))

fill <- function(table) {
  usual <- c("norm", "logreg", "polyreg", "polr")
  complete(mice(table, m = 1, maxit = 1, defaultMethod = usual, printFlag = FALSE, remove.collinear = FALSE))
}

treatment <- function(d, month) {
  moved <- !is.na(d$switched) & d$switched < month
  data.frame(
    now = factor(ifelse(moved, paste("then", d$drug2), as.character(d$drug1))),
    months = ifelse(moved, month - d$switched, month)
  )
}

smooth <- function(d, name, month, slope) {
  visits <- Filter(function(m) m > 0 && m <= month, months_of(name))
  long <- do.call(rbind, lapply(visits, function(m) {
    cbind(who = seq_len(nrow(d)), time = m / 18, y = d[[paste0(name, "_", m)]], d[baseline], treatment(d, m))
  }))
  long <- long[order(long$who), ]
  x <- model.matrix(~ . + now:months, long[-(1:3)])
  x <- cbind(1, long$time, if (length(visits) > 2) ns(long$time, 2), x[, -1])
  decomposed <- qr(x[!is.na(long$y), ])
  y <- scale(long$y)
  z <- if (slope && length(visits) > 1) 1:2 else 1
  prior <- list(a = 1, Binv = 0.25, c = length(z), Dinv = diag(0.25 * length(z), length(z)))
  drawn <- pan(y, long$who, x, sort(decomposed$pivot[seq_len(decomposed$rank)]), z, prior, sample(1e6, 1), iterations)$y
  (drawn * attr(y, "scaled:scale") + attr(y, "scaled:center"))[long$time == month / 18]
}

impute_once <- function() {
  d <- given
  d[baseline] <- fill(d[baseline])
  periods <- NULL
  asked <- c("reason", "pathway", paste0(variables, "_end1"))
  for (month in 1:18) {
    waiting <- is.na(d$switched) | d$switched > month - 1
    event <- ifelse(!is.na(d$switched), d$switched < month, ifelse(seen >= month, FALSE, NA))
    here <- cbind(event = factor(event, c(FALSE, TRUE)), month, d[baseline], latest(d, month))[waiting, ]
    drawn <- tail(fill(rbind(periods, here))$event, nrow(here)) == "TRUE"
    periods <- rbind(periods, here[!is.na(here$event), ])
    d$switched[waiting][drawn] <- month - 0.5

    near <- which(d$switched < month & d$switched > month - 6)
    d[near, asked] <- fill(cbind(d[near, asked], d[near, baseline], latest(d, month)[near, ]))[asked]
    for (row in near[is.na(d$drug2[near])]) {
      own <- if (identical(as.character(d$pathway[row]), "efficacy")) "clozapine" else "ziprasidone"
      d$drug2[row] <- sample(c(own, own, setdiff(levels(d$drug1), d$drug1[row])), 1)
    }

    due <- Filter(function(name) month %in% months_of(name), variables)
    for (name in due) {
      column <- paste0(name, "_", month)
      if (name %in% c("panss", "bmi")) {
        d[[column]] <- smooth(d, name, month, name == "panss")
      } else {
        past <- unique(c(baseline, before(name, month, 3), before("panss", month, 3), sapply(variables, before, month)))
        same_visit <- paste0(due[seq_len(match(name, due))], "_", month)
        d[[column]] <- fill(cbind(d[c(same_visit, past)], treatment(d, month)))[[column]]
      }
    }
  }
  d
}

set.seed(1)
writeLines(format(system.time(for (i in seq_len(as.integer(arguments[3]))) impute_once())[["elapsed"]]))
