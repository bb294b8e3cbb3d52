# Held-out rows, paired comparisons, information values and scorecards. Needs pROC.
source("common.R")
library(splines)
train <- subset(study, site > 10)
test <- subset(study, site <= 10)
holdout <- list(where = "site <= 10")
roc <- function(y, p) pROC::roc(y, round(p, 12), levels = 0:1, direction = "<")
accuracy <- function(y, p) list(
  cases = length(y), events = sum(y), auc = c(roc(y, p)$auc), brier = mean((y - p)^2), observed_expected = sum(y) / sum(p),
  slope = coef(glm(y ~ qlogis(p), binomial, control = tight))[[2]],
  std_errors = list(auc = sqrt(pROC::var(roc(y, p))), slope = coef(summary(glm(y ~ qlogis(p), binomial, control = tight)))[2, 2])
)
on_test <- function(f, link = "logit") predict(fit(f, train, link), test, type = "response")

for (link in c("logit", "cloglog")) {
  f <- "y ~ ns(x, 3) + scale(z) + a + offset(t / 4)"
  case(paste("holdout", link), "study", list(formula = f, link = link, holdout = holdout), step("holdout", list(
    train = accuracy(train$y, fitted(fit(f, train, link))), test = accuracy(test$y, on_test(f, link))
  ), tolerance = 1e-4))
}
breaks <- c(-Inf, quantile(train$x, 1:3 / 4), Inf)
case("holdout with quantiles", "study", list(formula = "y ~ quantiles(x, 4) + s", holdout = holdout),
     step("holdout", list(test = accuracy(test$y, on_test("y ~ cut(x, breaks) + s"))), tolerance = 1e-4))

formulas <- c(one = "y ~ k + s", two = "y ~ x + a", three = "y ~ x + z + s")  # the first has tied probabilities
models <- lapply(formulas, function(f) list(formula = f))
p <- lapply(formulas, on_test)
paired <- function(first, second) with(pROC::roc.test(roc(test$y, p[[second]]), roc(test$y, p[[first]]), paired = TRUE), list(
  first = first, second = second, auc_difference = estimate[[1]] - estimate[[2]], conf_low = conf.int[1], conf_high = conf.int[2],
  p_value = p.value
))
case("paired AUCs", "study", list(models = models, holdout = holdout), step("compare_predictions", list(
  comparisons = list(paired("one", "two"), paired("one", "three"), paired("two", "three"))
)))

# The jackknife leaves out one cluster at a time.
jackknife <- function(statistic) {
  values <- sapply(unique(test$site), function(left) statistic(test$site != left))
  sqrt((length(values) - 1) * mean((values - mean(values))^2))
}
train <- subset(study, site > 22)
test <- subset(study, site <= 22)
p <- lapply(formulas, on_test)
area <- function(name, rows) c(roc(test$y[rows], p[[name]][rows])$auc)
clustered <- list(holdout = list(where = "site <= 22"), standard_errors = list(cluster = "site"))
case("paired AUCs of clusters", "study", c(list(models = models[1:2]), clustered), step("compare_predictions", list(
  comparisons = list(list(std_error = jackknife(function(rows) area("two", rows) - area("one", rows)))),
  models = list("1" = list(std_errors = list(
    auc = jackknife(function(rows) area("two", rows)),
    brier = jackknife(function(rows) mean((test$y - p$two)[rows]^2)),
    log_ratio = jackknife(function(rows) log(sum(test$y[rows]) / sum(p$two[rows])))
  )))
), tolerance = 0.05))

evidence <- function(bin) {
  counts <- unname(unclass(table(bin, study$y)))
  shares <- prop.table(counts, 2)
  weights <- log(shares[, 1] / shares[, 2])
  list(information_value = sum((shares[, 1] - shares[, 2]) * weights),
       bins = data.frame(cases = rowSums(counts), events = counts[, 2], weight_of_evidence = weights))
}
fifths <- function(x) cut(x, quantile(x, 0:5 / 5, na.rm = TRUE), include.lowest = TRUE)
study$w <- ifelse(study$k == 2, NA, study$x)
study$c <- factor(ifelse(study$t > 2.5, NA, as.character(study$a)))
gaps <- list(derive = list(w = "CASE WHEN k <> 2 THEN x END", c = "CASE WHEN t <= 2.5 THEN a END"))
case("information values", "study", list(data = gaps, formula = "y ~ cut(x, c(-Inf, 45, 55, Inf)) + a + z"), step(
  "information_value",
  list(variables = lapply(list(cut(study$x, c(-Inf, 45, 55, Inf)), study$a, fifths(study$z), addNA(fifths(study$w))), evidence)),
  list(variables = c("x", "a", "z", "w"), bins = 5)
))

m <- fit("y ~ addNA(fifths(w)) + addNA(c) + z")
points <- unname(-40 / log(2) * coef(m))
case(
  "missing as a level", "study", list(data = gaps, formula = "y ~ addNA(quantiles(w, 5)) + addNA(c) + z", interval = "wald"),
  step("coefficients", list(terms = wald(coef(m), sqrt(diag(vcov(m)))))),
  step("information_value", list(variables = list("0" = evidence(addNA(fifths(study$w))), "1" = evidence(addNA(study$c))))),
  step("scorecard", list(base_points = 500 - 40 * log2(20) + points[1], terms = list(
    list(levels = data.frame(points = c(0, points[2:6]))), list(levels = data.frame(points = c(0, points[7:9]))),
    list(levels = data.frame(points = points[10]))
  )), list(points = 500, odds = 20, pdo = 40))
)
save_json(cases, "prediction.json")
