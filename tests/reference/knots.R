# Writes knots.json. From the project's root: Rscript tests/reference/knots.R
pbc <- read.csv("src/gapfit/data/examples/pbc.csv", na.strings = "")
air <- read.csv("src/gapfit/data/examples/airquality.csv")
rotterdam <- survival::rotterdam
gbsg <- survival::gbsg
columns <- list(
  "rotterdam nodes" = rotterdam$nodes,
  "rotterdam nodes, first 1400" = rotterdam$nodes[1:1400],
  "rotterdam pgr, up to 60" = pmin(rotterdam$pgr, 60),
  "rotterdam er, up to 40" = rotterdam$er[rotterdam$er <= 40],
  "rotterdam year" = rotterdam$year,
  "gbsg nodes" = gbsg$nodes,
  "gbsg pgr, every eighth" = gbsg$pgr[c(TRUE, rep(FALSE, 7))],
  "gbsg size, up to 50" = pmin(gbsg$size, 50),
  "pbc bili" = pbc$bili,
  "air month" = air$Month,
  "air wind, first 40" = air$Wind[1:40],
  "mostly zero" = rep(0:7, c(128, 44, 16, 8, 3, 2, 1, 1)),
  "few, mostly zero" = c(rep(0, 13), 1, 2, 4, 7, 11, 16, 22)
)
describe <- function(x) {
  values <- sort(unique(x))
  knots <- lapply(3:7, function(count) suppressWarnings(
    Hmisc::rcspline.eval(x, nk = count, knots.only = TRUE)
  ))
  list(values = values, counts = tabulate(match(x, values)), knots = setNames(knots, 3:7))
}
jsonlite::write_json(lapply(columns, describe), "tests/reference/knots.json", digits = 10)
