# Prints the seconds that jomo takes, at its defaults, for five imputations of x and g.
#
#   Rscript multilevel.R impute FILE
library(jomo)
table <- read.csv(commandArgs(trailingOnly = TRUE)[2], na.strings = "", stringsAsFactors = TRUE)
set.seed(1)
took <- system.time(
  jomo(table[c("x", "g")], X = cbind(one = 1, table[c("z", "y")]), clus = table["site"], output = 0)
)
writeLines(paste("", format(took[["elapsed"]])))
