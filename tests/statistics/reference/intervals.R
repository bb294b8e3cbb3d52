# The intervals that steps.R leaves out. Needs pROC.
source("common.R")
library(splines)
z <- qnorm(0.975)
ends <- function(estimate, error) estimate + c(-1, 1) * z * error
wilson <- function(events, cases) suppressWarnings(prop.test(events, cases, correct = FALSE))$conf.int[1:2]
exact <- function(events, cases) binom.test(events, cases)$conf.int[1:2]
area <- function(y, p) c(pROC::auc(y, p, levels = 0:1, direction = "<"))

# The jackknife leaves out one cluster at a time, and shares no formula with DeLong's method.
jackknife <- function(y, p, cluster) {
  areas <- sapply(unique(cluster), function(left) area(y[cluster != left], p[cluster != left]))
  sqrt((length(areas) - 1) * mean((areas - mean(areas))^2))
}

f <- "y ~ x + z + a + s"
m <- fit(f)
p <- fitted(m)
y <- study$y
g <- fit("cbind(e, n - e) ~ dose + a", groups)
member <- rep(seq_len(nrow(groups)), groups$n)
member_y <- unlist(Map(function(e, n) rep(1:0, c(e, n - e)), groups$e, groups$n))

risk <- plogis(-5 + 0.09 * study$x + 0.3 * study$s)
eta <- qlogis(risk)
decile <- cut(risk, unique(quantile(risk, 0:10 / 10)), include.lowest = TRUE)
smooth <- glm(y ~ ns(eta, 3), binomial, control = tight)
band <- function(m, at) with(predict(m, at, se.fit = TRUE), data.frame(
  conf_low = plogis(fit - z * se.fit), conf_high = plogis(fit + z * se.fit)
))
wald_ends <- function(m, term) unname(confint.default(m)[term, ])

fifth <- cut(study$x, quantile(study$x, 0:5 / 5), include.lowest = TRUE)
by_p <- cut(p, quantile(p, 0:15 / 15), include.lowest = TRUE)
by_eta <- cut(predict(m), quantile(predict(m), 0:16 / 16), include.lowest = TRUE)
mean_logit <- function(beta, rows) qlogis(mean(plogis(model.matrix(m)[rows, ] %*% beta)))
mean_band <- t(sapply(split(seq_along(y), by_eta), function(rows) {
  slopes <- apply(diag(1e-6, length(coef(m))), 1, function(h) (mean_logit(coef(m) + h, rows) - mean_logit(coef(m) - h, rows)) / 2e-6)
  plogis(ends(mean_logit(coef(m), rows), sqrt(c(slopes %*% vcov(m) %*% slopes))))
}))

mean_risk <- function(beta) mean(plogis(model.matrix(m$terms, transform(study, s = 1)) %*% beta))
slopes <- apply(diag(1e-6, length(coef(m))), 1, function(h) diff(qlogis(c(mean_risk(coef(m) - h), mean_risk(coef(m) + h)))) / 2e-6)

save_json(list(
  adjusted_risk = plogis(ends(qlogis(mean_risk(coef(m))), sqrt(c(slopes %*% vcov(m) %*% slopes)))),
  dispersion = sum(residuals(g, "pearson")^2) / qchisq(c(0.975, 0.025), df.residual(g)),
  event_rate = exact(sum(y), length(y)),
  auc = pROC::ci.auc(pROC::roc(y, p, quiet = TRUE), conf.level = 0.99)[c(1, 3)],
  clustered_auc_error = jackknife(y, p, study$site),
  grouped_auc_error = jackknife(member_y, round(fitted(g), 12)[member], member),
  sensitivity = list(exact = exact(sum(y[p >= 0.5]), sum(y)), wilson = wilson(sum(y[p >= 0.5]), sum(y))),
  npv = list(exact = exact(sum(1 - y[p < 0.5]), sum(p < 0.5)), wilson = wilson(sum(1 - y[p < 0.5]), sum(p < 0.5))),
  odds_ratio = exp(unname(confint.default(m, level = 0.99)["s", ])),
  brier = ends(mean((y - risk)^2), t.test((y - risk)^2)$stderr),
  intercept = wald_ends(glm(y ~ offset(eta), binomial, control = tight), 1),
  slope = wald_ends(glm(y ~ eta, binomial, control = tight), 2),
  observed_expected = exact(sum(y), length(y)) / mean(risk),
  calibration_bins = unname(t(mapply(wilson, tapply(y, decile, sum), table(decile)))),
  calibration_curve = unname(as.matrix(band(smooth, data.frame(eta = qlogis(quantile(risk, c(0.01, 0.99))))))),
  empirical_logits = unname(confint.default(glm(y ~ 0 + fifth, binomial, control = tight))),
  residual_bands = unname(c(z * sqrt(tapply(p * (1 - p), by_p, sum)) / table(by_p))),
  fitted_curve = unname(as.matrix(band(fit("y ~ x"), data.frame(x = range(study$x))))),
  mean_fitted = unname(mean_band)
), "intervals.json")
