# Needs car, emmeans, pROC, rms, sandwich and brglm2.
source("common.R")
library(splines)

# confint() interpolates the profile. This solves for its ends.
profiled <- function(m) {
  X <- model.matrix(m)
  base <- if (is.null(m$offset)) 0 else m$offset
  rise <- function(j, value) glm.fit(
    X[, -j, drop = FALSE], m$y, m$prior.weights, offset = base + value * X[, j], family = family(m), control = tight,
    mustart = fitted(m)
  )$deviance - deviance(m)
  table <- coef(summary(m))
  end <- function(j, side) uniroot(
    function(value) rise(j, value) - qchisq(0.95, 1), sort(table[j, 1] + side * c(1, 3) * table[j, 2]), tol = 1e-11
  )$root
  each <- seq_len(ncol(X))
  data.frame(
    estimate = table[, 1], std_error = table[, 2], statistic = table[, 3], p_value = table[, 4],
    lr_p_value = pchisq(sapply(each, rise, 0), 1, lower.tail = FALSE),
    conf_low = sapply(each, end, -1), conf_high = sapply(each, end, 1)
  )
}
statistics <- function(m) list(
  null_deviance = m$null.deviance, df_null = m$df.null, deviance = deviance(m), df_residual = df.residual(m),
  log_likelihood = c(logLik(m)), aic = AIC(m), bic = BIC(m), n_obs = nobs(m), pseudo_r2 = 1 - deviance(m) / m$null.deviance
)
type_two <- function(table, statistic, df = "Df") {
  table <- table[rownames(table) != "Residuals", ]
  data.frame(term = rownames(table), statistic = table[[statistic]], df = table[[df]], p_value = table[[ncol(table)]])
}
hosmer <- function(m, g = 10) {
  bin <- droplevels(cut(fitted(m), unique(quantile(fitted(m), 0:g / g)), include.lowest = TRUE))
  size <- c(table(bin)); observed <- c(tapply(m$y, bin, sum)); expected <- c(tapply(fitted(m), bin, sum))
  test <- chi(sum((observed - expected)^2 / (expected * (1 - expected / size))), nlevels(bin) - 2)
  c(test, list(groups = data.frame(size, observed, expected)))
}
most_influential <- function(m, count) {
  top <- order(-cooks.distance(m))[1:count]
  moves <- model.matrix(m) %*% vcov(m) * m$weights * residuals(m, "working") / (1 - hatvalues(m))
  lapply(top, function(i) list(
    row = i, leverage = hatvalues(m)[[i]], cooks_distance = cooks.distance(m)[[i]],
    dfbetas = list(Intercept = moves[i, 1] / sqrt(vcov(m)[1, 1]))
  ))
}
predicted <- function(m, at) with(predict(m, at, se.fit = TRUE), {
  inverse <- family(m)$linkinv
  data.frame(probability = inverse(fit), conf_low = inverse(fit - qnorm(0.975) * se.fit), conf_high = inverse(fit + qnorm(0.975) * se.fit))
})
stukel <- function(m) {
  data <- transform(m$data, up = pmax(predict(m), 0)^2, down = pmin(predict(m), 0)^2)
  lr(m, fit(update(formula(m), . ~ . + up + down), data, family(m)$link))
}
commonest <- names(which.max(table(study$a)))

for (link in c("logit", "probit", "cloglog")) {
  f <- "y ~ x + log(z) + a + s"
  m <- fit(f, link = link)
  vif <- car::vif(m)
  rao <- anova(fit("y ~ x + log(z)", link = link), m, test = "Rao")
  joint <- car::linearHypothesis(m, c("aq", "ar", "s"))
  pairs <- summary(pairs(emmeans::emmeans(m, ~a), reverse = TRUE), infer = TRUE)
  curves <- lapply(c("y ~ ns(x, 3) + log(z) + a + s", "y ~ x + ns(log(z), 3) + a + s"), function(f) lr(m, fit(f, link = link)))
  case(
    paste("cases", link), "study", list(formula = f, link = link),
    step("coefficients", list(terms = profiled(m))),
    step("fit_statistics", statistics(m)),
    step("likelihood_ratio", list(overall = lr(fit("y ~ 1"), m), terms = type_two(car::Anova(m), "LR Chisq"))),
    step("wald_test", chi(joint$Chisq[2], 3), list(terms = c("a", "s"))),
    step("score_test", chi(rao$Rao[2], 3), list(terms = c("a", "s"))),
    step("contrasts", list(pairs = with(pairs, data.frame(
      estimate, std_error = SE, p_value = p.value, conf_low = asymp.LCL, conf_high = asymp.UCL
    ))), list(variable = "a"), 1e-4),
    step("collinearity", list(terms = data.frame(gvif = vif[, 1], df = vif[, 2]))),
    step("hosmer_lemeshow", hosmer(m)),
    step("linearity", list(variables = curves)),
    step("sparse_fit", list(stukel = stukel(m))),
    step("influence", list(cases = most_influential(m, 5)), list(top = 5)),
    step("predictions", list(rows = predicted(m, data.frame(x = c(40, 60), z = mean(study$z), a = commonest, s = 1))),
         list(at = list(x = c(40, 60), s = 1)))
  )

  f <- "cbind(e, n - e) ~ dose + a"
  g <- fit(f, groups, link)
  pearson <- chi(sum(residuals(g, "pearson")^2), df.residual(g))
  sorted <- order(groups$dose, groups$a)
  case(
    paste("groups", link), "groups", list(formula = f, link = link, grouping = list(by = c("dose", "a"))),
    step("coefficients", list(terms = profiled(g))),
    step("fit_statistics", statistics(g)),
    step("goodness_of_fit", list(deviance = chi(deviance(g), df.residual(g)), pearson = pearson)),
    step("dispersion", c(pearson, dispersion = pearson$statistic / pearson$df)),
    step("residuals", list(rows = data.frame(
      fitted = predict(g), se_fit = predict(g, se.fit = TRUE)$se.fit, deviance = residuals(g), pearson = residuals(g, "pearson"),
      standardized = rstandard(g), leverage = hatvalues(g), cooks_distance = cooks.distance(g)
    )[sorted, ])),
    step("influence", list(cases = most_influential(g, 3)), list(top = 3))
  )

  q <- fit(f, groups, link, quasibinomial)
  case(
    paste("quasi", link), "groups", list(formula = f, link = link, standard_errors = "quasi"),
    step("coefficients", list(terms = wald(coef(q), sqrt(diag(vcov(q))), df.residual(q)))),
    step("likelihood_ratio", list(terms = type_two(car::Anova(q, test.statistic = "F"), 3)))
  )

  for (errors in c("hc0", "hc1", "hc2", "hc3", "cluster")) for (own in list(m, g)) {
    grouped <- identical(own, g)
    if (errors == "cluster" && grouped) next
    V <- if (errors == "cluster") sandwich::vcovCL(own, study$site) else sandwich::vcovHC(own, toupper(errors))
    data <- if (grouped) "groups" else "study"
    df <- if (errors == "cluster") length(unique(study$site)) - 1 else Inf
    tests <- type_two(car::Anova(own, test.statistic = "Wald", vcov. = V), "Chisq")
    if (is.finite(df)) { # Hotelling's F
      tests$statistic <- tests$statistic * (df - tests$df + 1) / (tests$df * df)
      tests$p_value <- pf(tests$statistic, tests$df, df - tests$df + 1, lower.tail = FALSE)
    }
    case(
      paste(errors, data, link), data,
      list(formula = deparse(formula(own)), link = link, standard_errors = if (errors == "cluster") list(cluster = "site") else errors),
      step("coefficients", list(terms = wald(coef(own), sqrt(diag(V)), df))),
      step("likelihood_ratio", list(terms = tests))
    )
  }

  f <- "y ~ x + a + offset(log(t))"
  o <- fit(f, link = link)
  case(
    paste("offset", link), "study", list(formula = f, link = link),
    step("coefficients", list(terms = profiled(o))), step("fit_statistics", statistics(o)),
    step("predictions", list(rows = predicted(o, data.frame(x = 45, a = "q", t = c(1, 2)))), list(at = list(x = 45, a = "q", t = 1:2)))
  )
  case(paste("no intercept", link), "study", list(formula = "y ~ 0 + z + s", link = link),
       step("fit_statistics", statistics(fit("y ~ 0 + z + s", link = link))))

  jeffreys <- glm(y ~ x + a + s, binomial(link), study, method = brglm2::brglmFit, type = "MPL_Jeffreys", epsilon = 1e-11)
  case(paste("Jeffreys", link), "study", list(formula = "y ~ x + a + s", link = link, method = "firth"),
       step("coefficients", list(terms = data.frame(estimate = coef(jeffreys), std_error = sqrt(diag(vcov(jeffreys)))))))
}

for (f in c("y ~ x * a + s * b", "y ~ (x + a + b)^3", "y ~ ns(x, 3) * b + poly(z, 2)", "y ~ a / x", "y ~ factor(k) * s")) {
  m <- fit(f)
  case(f, "study", list(formula = f, interval = "wald"),
       step("coefficients", list(terms = wald(coef(m), sqrt(diag(vcov(m)))))),
       step("likelihood_ratio", list(terms = type_two(car::Anova(m), "LR Chisq"))))
}

formulas <- c(small = "y ~ x", curved = "y ~ ns(x, 3) + a", other = "y ~ z + a + b + s + k")
models <- lapply(formulas, fit)
case("several models", "study", list(models = lapply(formulas, function(f) list(formula = f))), step("compare_models", list(
  models = data.frame(deviance = sapply(models, deviance), aic = sapply(models, AIC), bic = sapply(models, BIC)),
  comparisons = list(lr(models$small, models$curved), list(p_value = NA, aic_change = AIC(models$other) - AIC(models$curved)))
)))

m <- fit("y ~ x * b + a")
grid <- function(b) data.frame(x = range(study$x), b, a = commonest)
case("effect plot", "study", list(formula = "y ~ x * b + a", output = list(min_cases = 1)), step("effect_plots", list(variables = list(list(curves = list(
  u = setNames(split(predicted(m, grid("u")), 1:2), c("0", "-1")) |> lapply(as.list),
  v = setNames(split(predicted(m, grid("v")), 1:2), c("0", "-1")) |> lapply(as.list)
)))), list(variables = "x")))

# Hosmer and Lemeshow's account of Osius and Rojek's test, by weighted least squares.
osius_rojek <- function(m) {
  v <- fitted(m) * (1 - fitted(m))
  spread <- deviance(lm((1 - 2 * fitted(m)) / v ~ model.matrix(m), weights = v))
  chi((sum(residuals(m, "pearson")^2) - df.residual(m))^2 / spread, 1)
}
described <- function(values) lapply(list(values, values[study$y == 0], values[study$y == 1]), function(own) list(
  mean = mean(own), sd = sd(own), lower_quartile = quantile(own)[[2]], median = median(own), upper_quartile = quantile(own)[[4]]
))
levels_smd <- function(values) {
  shares <- prop.table(table(study$y, values), 1)[, -1, drop = FALSE]
  spread <- function(p) diag(p, length(p)) - p %o% p
  sqrt(mahalanobis(shares[1, ], shares[2, ], (spread(shares[1, ]) + spread(shares[2, ])) / 2))
}
ends <- function(m, name) as.list(profiled(m)[name, c("estimate", "conf_low", "conf_high")])

f <- "y ~ x + z + a + s"
m <- fit(f)
p <- fitted(m)
bins <- cut(study$x, quantile(study$x, 0:5 / 5), include.lowest = TRUE)
within <- fit("y ~ b / s + x + z + a")
trimmed <- fit(f, study[-order(-cooks.distance(m))[1:2], ])
thresholds <- c(0.2, 0.5)
case(
  "describing", "study", list(formula = f),
  step("table_one", list(events = sum(study$y), variables = list(
    list(summaries = described(study$x), smd = abs(diff(tapply(study$x, study$y, mean)))[[1]] / sqrt(mean(tapply(study$x, study$y, var)))),
    list(smd = levels_smd(study$a), levels = data.frame(non_events = table(study$y, study$a)[1, ], events = table(study$y, study$a)[2, ])),
    list(smd = levels_smd(study$s))
  )), list(variables = c("x", "a", "s"))),
  step("crude_adjusted", list(terms = list(
    "0" = list(crude = list(rows = list(ends(fit("y ~ x"), "x"))), adjusted = list(rows = list(ends(m, "x")))),
    "2" = list(crude = list(rows = list("2" = ends(fit("y ~ a"), "ar")), joint = lr(fit("y ~ 1"), fit("y ~ a"))),
               adjusted = list(joint = lr(fit("y ~ x + z + s"), m)))
  ))),
  step("subgroups", list(variables = list(list(
    interaction = lr(fit("y ~ b + s + x + z + a"), within), levels = list(ends(within, "bu:s"), ends(within, "bv:s"))
  ))), list(exposure = "s", by = "b")),
  step("empirical_logit", list(variables = list(list(bins = data.frame(
    x = c(tapply(study$x, bins, mean)), trials = c(table(bins)), logit = qlogis(c(tapply(study$y, bins, mean)))
  )))), list(variables = "x", bins = 5)),
  step("sparse_fit", list(osius_rojek = osius_rojek(m))),
  step("events_per_parameter", list(events_per_parameter = min(table(study$y)) / 5)),
  step("decision_curve", list(thresholds = lapply(thresholds, function(at) list(
    model = mean((p >= at) * ifelse(study$y, 1, -at / (1 - at))), treat_all = mean(ifelse(study$y, 1, -at / (1 - at)))
  ))), list(thresholds = thresholds)),
  step("robustness", list(terms = list(list(variants = list(
    robust = as.list(wald(coef(m), sqrt(diag(sandwich::vcovHC(m))))["s", ]), without_influential = ends(trimmed, "s"),
    splines = ends(fit("y ~ ns(x, 3) + ns(z, 3) + a + s"), "s"),
    firth = list(estimate = coef(glm(f, binomial, study, method = brglm2::brglmFit, epsilon = 1e-11))[["s"]])
  )))), list(variables = "s", leave_out = 2))
)

for (f in c("y ~ x + z + a + s", "y ~ k + a + s")) {  # the second has tied probabilities
  m <- fit(f)
  p <- round(fitted(m), 12)
  roc <- pROC::roc(study$y, p, quiet = TRUE)
  interval <- pROC::ci.auc(roc)
  top <- p > quantile(p, 0.9)
  case(
    paste("ranking", f), "study", list(formula = f),
    step("discrimination", list(
      auc = interval[2], conf_low = interval[1], conf_high = interval[3], gini = 2 * interval[2] - 1,
      ks = suppressWarnings(ks.test(p[study$y == 1], p[study$y == 0]))$statistic[[1]],
      thresholds = pROC::coords(roc, thresholds, ret = c("sensitivity", "specificity", "ppv", "npv")),
      gains = list("0" = list(share_of_cases = mean(top), lift = mean(study$y[top]) / mean(study$y)))
    ), list(thresholds = thresholds)),
    step("hosmer_lemeshow", hosmer(m, 6), list(groups = 6))
  )
}

p <- study$t / 4
scored <- rms::val.prob(p, study$y, pl = FALSE)
case("another system's predictions", "study", list(outcome = "y", predicted = "risk"), step("calibration", list(
  brier = scored[["Brier"]], slope = coef(fit("y ~ qlogis(t / 4)"))[[2]], observed_expected = sum(study$y) / sum(p),
  intercept = coef(fit("y ~ offset(qlogis(t / 4))"))[[1]]
)))

set.seed(1)
v <- rms::validate(rms::lrm(y ~ x + z + a + s + k + b, study, x = TRUE, y = TRUE), B = 3000)
case("bootstrap", "study", list(formula = "y ~ x + z + a + s + k + b"),
     step("validation", list(auc = list(corrected = v["Dxy", 5] / 2 + 0.5), brier = list(corrected = v["B", 5])), list(resamples = 400), 0.015),
     step("validation", list(slope = list(corrected = v["Slope", 5])), list(resamples = 400, seed = 1), 0.03))

save_json(cases, "steps.json")
