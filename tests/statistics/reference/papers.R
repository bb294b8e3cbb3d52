# Ratio curves, effective doses, cross-tabulations and R².
source("common.R")
library(splines)
study <- cbind(study, read.csv("graded.csv", stringsAsFactors = TRUE))
study$w <- study$k + 1

against <- function(rows, b, V, df = Inf) {
  contrast <- sweep(rows[-1, , drop = FALSE], 2, rows[1, ])
  with(wald(c(contrast %*% b), sqrt(rowSums(contrast %*% V * contrast)), df),
       data.frame(ratio = exp(estimate), conf_low = exp(conf_low), conf_high = exp(conf_high), p_value))
}
rows_of <- function(m, x, a = NA, b = NA) model.matrix(delete.response(terms(m)), data.frame(x, a, b), xlev = m$xlevels)
at <- c(35, 48.5, 65)
curve <- function(values, ...) step("ratio_curve", values, list(variable = "x", at = at, ...))

m <- fit("y ~ ns(x, 3) + a")
case("spline", "study", list(formula = "y ~ ns(x, 3) + a", output = list(min_cases = 1)), curve(list(
  at = against(rows_of(m, x = c(median(study$x), at), a = "p"), coef(m), vcov(m)), reference = median(study$x),
  knots = unname(attr(ns(study$x, 3), "knots")), association = lr(fit("y ~ a"), m), curvature = lr(fit("y ~ x + a"), m),
  curves = list(list(points = list(`0` = list(x = unname(quantile(study$x, 0.01))),
                                   `-1` = list(x = unname(quantile(study$x, 0.99))))))
)))
m <- fit("y ~ ns(log(x), 2) * b")
case("spline in an interaction", "study", list(formula = "y ~ ns(log(x), 2) * b"), curve(list(
  at = do.call(rbind, lapply(levels(study$b), function(b) against(rows_of(m, x = c(50, at), b = b), coef(m), vcov(m)))),
  association = lr(fit("y ~ b"), m), curvature = lr(fit("y ~ log(x) * b"), m)
), reference = 50))
m <- fit("y ~ x + I(x^2)")
case("parabola", "study", list(formula = "y ~ x + I(x^2)"), curve(list(
  at = against(rows_of(m, x = c(50, at)), coef(m), vcov(m)), curvature = lr(fit("y ~ x"), m)
), reference = 50))
basis <- cbind(1, predict(ns(study$x, 3), c(50, at)))
design <- survey::svydesign(~site, weights = ~w, data = study)
m <- survey::svyglm(y ~ ns(x, 3), design, family = quasibinomial, control = tight)
case("spline in a survey", "study", list(formula = "y ~ ns(x, 3)", survey = list(weights = "w", cluster = "site")),
     curve(list(at = against(basis, coef(m), vcov(m), m$df.residual)), reference = 50))
m <- ordinal::clm(factor(grade) ~ ns(x, 3), data = study)
slopes <- names(m$beta)
case("ordinal spline", "study", list(formula = "grade ~ ns(x, 3)", family = "ordinal"),
     curve(list(at = against(basis[, -1], m$beta, vcov(m)[slopes, slopes])), reference = 50))
m <- nnet::multinom(choice ~ ns(x, 3), study, trace = FALSE, reltol = 1e-15, maxit = 1000, Hess = TRUE)
each <- lapply(seq_len(nrow(coef(m))), function(i) against(basis, coef(m)[i, ], vcov(m)[4 * i - 3:0, 4 * i - 3:0]))
case("multinomial spline", "study", list(formula = "choice ~ ns(x, 3)", family = "multinomial"),
     step("ratio_curve", list(at = do.call(rbind, each)), list(at = at, reference = 50), 1e-4))

# Fieller's limits, found as the doses at which the Wald band crosses the probability.
dose <- function(m, p, range, a) {
  crossing <- function(side) uniroot(function(x) {
    found <- predict(m, data.frame(dose = x, a), se.fit = TRUE)
    found$fit + side * qnorm(0.975) * found$se.fit - family(m)$linkfun(p)
  }, range, tol = 1e-12)$root
  limits <- sort(c(crossing(-1), crossing(1)))
  data.frame(probability = p, estimate = crossing(0), conf_low = limits[1], conf_high = limits[2])
}
for (link in c("logit", "probit", "cloglog")) for (term in c("dose", "log(dose)", "sqrt(dose)")) {
  formula <- paste("cbind(e, n - e) ~", term, "+ a")
  m <- fit(formula, groups, link)
  doses <- lapply(levels(groups$a), function(a) dose(m, 0.35, c(0.01, 100), a))
  case(paste("dose", term, link), "groups", list(formula = formula, link = link),
       step("effective_dose", list(doses = do.call(rbind, doses)), list(probabilities = 0.35)))
}

htest <- function(test) chi(unname(test$statistic), unname(test$parameter))
counts <- with(study, table(s, y, a))
common <- mantelhaen.test(counts, correct = FALSE)
# Each stratum's expected counts under the common odds ratio, from a model with that as its offset.
breslow_day <- sum(apply(counts, 3, function(t) {
  m <- glm(t[, 2:1] ~ 1, binomial, offset = c(0, log(common$estimate)), control = tight)
  sum(residuals(m, "pearson")^2)
}))
case("two by two", "study", list(formula = "y ~ s"), step("crosstab", list(
  pearson = htest(chisq.test(study$s, study$y, correct = FALSE)), fisher = list(p_value = fisher.test(study$s, study$y)$p.value),
  mantel_haenszel = c(htest(common), ratio = unname(common$estimate), conf_low = common$conf.int[1], conf_high = common$conf.int[2]),
  breslow_day = chi(breslow_day, nlevels(study$a) - 1)
), list(variable = "s", by = "a")))
t <- with(study, table(k, y))
case("trend", "study", list(formula = "y ~ x"), step("crosstab", list(
  fisher = list(p_value = fisher.test(t, workspace = 2e7)$p.value),
  trend = htest(prop.trend.test(t[, 2], rowSums(t), as.numeric(rownames(t)))),
  mantel_haenszel = htest(with(study, mantelhaen.test(k, y, b)))
), list(variable = "k", by = "b", trend = TRUE)))
case("ordinal table", "study", list(formula = "grade ~ x", family = "ordinal"), step("crosstab", list(
  trend = chi((nrow(study) - 1) * cor(study$k, as.integer(factor(study$grade)))^2, 1),
  mantel_haenszel = htest(with(study, mantelhaen.test(k, grade, b)))
), list(variable = "k", by = "b")))

shares <- function(m) list(
  mcfadden_r2 = 1 - deviance(m) / m$null.deviance, nagelkerke_r2 = unname(rms::lrm.fit(cbind(predict(m)), m$y)$stats["R2"]),
  tjur_r2 = unname(diff(tapply(fitted(m), m$y, mean)))
)
case("R squared", "study", list(formula = "y ~ x + a"), step("fit_statistics", shares(fit("y ~ x + a"))))
rows <- groups[rep(seq_len(nrow(groups)), groups$n), ]
rows$y <- as.integer(sequence(groups$n) <= rows$e)
case("R squared of groups", "groups", list(formula = "e / n ~ dose + a"),
     step("fit_statistics", shares(fit("y ~ dose + a", rows))))
save_json(cases, "papers.json")
