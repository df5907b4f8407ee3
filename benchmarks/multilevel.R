# Prints the seconds that jomo takes, at its defaults, for five imputations.
#
#   Rscript multilevel.R impute FILE
library(jomo)
table <- read.csv(commandArgs(trailingOnly = TRUE)[2], na.strings = "", stringsAsFactors = TRUE)
set.seed(1)
incomplete <- table[sapply(table, anyNA)]
complete <- cbind(one = 1, table[c("z", "y")])
took <- system.time(jomo(incomplete, X = complete, clus = table["site"], output = 0))
writeLines(paste("", format(took[["elapsed"]])))
