# Prints the seconds that jomo would take, at its defaults, for five imputations. Those are 1,000
# iterations for each. Every iteration costs the same, so a tenth of them are run, and the time of a
# run with next to none is counted only once.
#
#   Rscript multilevel.R impute FILE
library(jomo)
table <- read.csv(commandArgs(trailingOnly = TRUE)[2], na.strings = "", stringsAsFactors = TRUE)
set.seed(1)
incomplete <- table[sapply(table, anyNA)]
complete <- cbind(one = 1, table[c("z", "y")])
seconds <- function(each) {
  system.time(
    jomo(incomplete, X = complete, clus = table["site"], nburn = each, nbetween = each, output = 0)
  )[["elapsed"]]
}
invisible(seconds(2))
fixed <- seconds(2)
took <- fixed + (seconds(100) - fixed) * (1000 - 2) / (100 - 2)
writeLines(paste("", format(took)))
