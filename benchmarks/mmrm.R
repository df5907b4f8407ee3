# Prints the seconds that mmrm takes for one fit and one contrast, at its defaults.
#
#   Rscript mmrm.R export FILE            writes mmrm's own bcva_data there
#   Rscript mmrm.R bcva FILE
#   Rscript mmrm.R antidepressant FILE
library(mmrm)
arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] == "export") {
  write.csv(bcva_data, arguments[2], row.names = FALSE)
  quit()
}
table <- read.csv(arguments[2], stringsAsFactors = TRUE)
if (arguments[1] == "bcva") {
  # The model of mmrm's own benchmark. gapfit's is larger, with race and baseline at each visit.
  formula <- BCVA_CHG ~ RACE + BCVA_BL + ARMCD * AVISIT + us(AVISIT | USUBJID)
  table$USUBJID <- factor(table$USUBJID)
} else {
  formula <- CHANGE ~ VISIT * (BASVAL + THERAPY) + us(VISIT | PATIENT)
  table <- transform(table, VISIT = factor(VISIT), PATIENT = factor(PATIENT))
}
analyse <- function(data) {
  fit <- mmrm(formula, data)
  df_1d(fit, as.numeric(seq_along(coef(fit)) == length(coef(fit))))
}
invisible(analyse(table[1:500, ]))
writeLines(paste("", format(system.time(analyse(table))[["elapsed"]])))
