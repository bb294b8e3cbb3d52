# Ordinal and multinomial outcomes. Brant's test follows his paper, on glm fits; gradients are numerical.
source("common.R")
set.seed(12)
latent <- with(study, 0.05 * x + 0.5 * log(z) + 0.9 * (a == "r") - 0.7 * s + rlogis(nrow(study)))
utility <- with(study, cbind(0, -2 + 0.04 * x + 0.8 * s, 0.6 * log(z) + (a == "q") - 0.5)) - log(rexp(3 * nrow(study)))
graded <- data.frame(
  grade = c(1, 2, 5, 10)[findInterval(latent, c(1.4, 2.6, 4)) + 1], choice = c("bus", "car", "walk")[max.col(utility)]
)
write.csv(graded, "graded.csv", row.names = FALSE, quote = FALSE)
d <- transform(cbind(study, graded), grade = ordered(grade), choice = relevel(factor(choice), "car"), w = k + 1)

ordinal <- function(right, link = "logit", data = d, ...)
  do.call(ordinal::clm, list(as.formula(paste("grade ~", right)), data = data, link = link, ...,
                             control = list(gradTol = 1e-10)))
nominal <- function(right, data = d, ...)
  do.call(nnet::multinom, list(as.formula(paste("choice ~", right)), data, ..., Hess = TRUE, trace = FALSE,
                               reltol = 1e-16, maxit = 5000))
drop_of <- function(small, large)
  chi(2 * c(logLik(large) - logLik(small)), attr(logLik(large), "df") - attr(logLik(small), "df"))
errors <- function(model) sqrt(diag(vcov(model)))
criteria <- function(model, null, n = nrow(d)) list(
  log_likelihood = c(logLik(model)), aic = AIC(model), bic = AIC(model, k = log(n)),
  deviance = -2 * c(logLik(model)), null_deviance = -2 * c(logLik(null)), n_obs = n
)
ordinal_table <- function(model, error = errors(model), df = Inf) {
  rows <- wald(coef(model), error, df)
  list(thresholds = rows[seq_along(model$alpha), ], terms = rows[-seq_along(model$alpha), ])
}
jacobian <- function(f, at, h = 1e-6)
  sapply(seq_along(at), function(i) (f(replace(at, i, at[i] + h)) - f(replace(at, i, at[i] - h))) / (2 * h))
delta <- function(f, at, covariance) {
  slopes <- jacobian(f, at)
  data.frame(estimate = f(at), std_error = sqrt(diag(slopes %*% covariance %*% t(slopes))))
}

terms <- c("x", "log(z)", "a", "s")
right <- paste(terms, collapse = " + ")
without <- function(term) paste(setdiff(terms, term), collapse = " + ")
design <- function(data) model.matrix(as.formula(paste("~", right)), data)
spec <- function(family, ...) modifyList(list(
  formula = paste(if (family == "ordinal") "grade ~" else "choice ~", right), family = family, interval = "wald",
  variables = list(choice = list(reference = "car"))
), list(...))

for (link in c("logit", "probit", "cloglog")) {
  model <- ordinal(right, link)
  case(paste("ordinal", link), "study", spec("ordinal", link = link),
    step("coefficients", ordinal_table(model)),
    step("fit_statistics", criteria(model, ordinal("1", link))),
    step("likelihood_ratio", list(
      overall = drop_of(ordinal("1", link), model),
      terms = lapply(terms, function(term) drop_of(ordinal(without(term), link), model))
    )))
}
model <- ordinal(right)
bounds <- confint(profile(model, step.warn = 20, nsteps = 30))
case("ordinal profile", "study", spec("ordinal", interval = "profile"),
  step("coefficients", list(terms = data.frame(conf_low = bounds[, 1], conf_high = bounds[, 2])), tolerance = 1e-4),
  step("linearity", list(variables = list(`0` = drop_of(model, ordinal("splines::ns(x, 3) + log(z) + a + s"))))))
weighted <- ordinal("x * a + offset(t)", weights = d$w)
case("ordinal with frequencies, an interaction and an offset", "study",
  spec("ordinal", formula = "grade ~ x * a + offset(t)", weights = "w"),
  step("coefficients", ordinal_table(weighted)),
  step("fit_statistics", criteria(weighted, ordinal("offset(t)", weights = d$w), sum(d$w))))
polr <- MASS::polr(as.formula(paste("grade ~", right)), d, Hess = TRUE, start = c(model$beta, model$alpha))
scores <- sandwich::estfun(polr)[, c(6:8, 1:5)]
robust <- function(meat, model) sqrt(diag(vcov(model) %*% meat %*% vcov(model)))
sites <- length(unique(d$site))
case("ordinal with clusters", "study", spec("ordinal", standard_errors = list(cluster = "site")),
  step("coefficients", lapply(
    ordinal_table(model, robust(crossprod(rowsum(scores, d$site)) * sites / (sites - 1), model)), `[`, 1:2)))
case("ordinal with robust errors", "study", spec("ordinal", standard_errors = "hc0"),
  step("coefficients", ordinal_table(model, robust(crossprod(scores), model))))
# Weights that vary within sites, and four strata of ten sites. The variance of the scores' total is survey's own.
# svyolr's Hessian is numerical, so its errors are good to about three digits.
sampled <- survey::svydesign(~site, strata = ~area, weights = ~t, data = transform(d, area = site %% 4))
by_design <- function(scores, covariance)
  sqrt(diag(covariance %*% vcov(survey::svytotal(scores, sampled)) %*% covariance))
survey <- list(weights = "t", strata = "area", cluster = "site")
population <- ordinal(right, weights = d$t)
olr <- survey::svyolr(as.formula(paste("grade ~", right)), sampled, control = list(reltol = 1e-14))
case("ordinal in a survey", "study", spec("ordinal", survey = survey), step("coefficients",
  lapply(ordinal_table(population, errors(olr)[c(6:8, 1:5)], olr$df.residual), `[`, -3), tolerance = 2e-3))

X <- design(d)
cuts <- lapply(1:3, function(k) glm.fit(X, as.integer(d$grade) > k, family = binomial(), control = tight))
information <- function(j, k) crossprod(X, X * fitted(cuts[[max(j, k)]]) * (1 - fitted(cuts[[min(j, k)]])))
joint <- do.call(rbind, lapply(1:3, function(j) do.call(cbind, lapply(1:3, function(k)
  solve(information(j, j), information(j, k)) %*% solve(information(k, k))))))
brant <- function(columns) {
  contrast <- kronecker(diff(diag(3)), diag(ncol(X))[columns, , drop = FALSE])
  gaps <- contrast %*% unlist(lapply(cuts, coef))
  chi(c(crossprod(gaps, solve(contrast %*% joint %*% t(contrast), gaps))), nrow(contrast))
}
case("Brant's test", "study", spec("ordinal"), step("proportional_odds", list(
  overall = brant(2:6), terms = list(brant(2), brant(3), brant(4:5), brant(6)),
  effects = list(`0` = list(cuts = data.frame(
    estimate = sapply(cuts, function(cut) coef(cut)[[2]]), std_error = sqrt(diag(joint))[c(2, 8, 14)]
  )))
)))

multinom <- nominal(right)
flat <- c(t(coef(multinom)))
nominal_table <- function(model, error = errors(model))
  list(terms = cbind(wald(c(t(coef(model))), error), outcome = rep(c("bus", "walk"), each = ncol(coef(model)))))
case("multinomial", "study", spec("multinomial"),
  step("coefficients", nominal_table(multinom), tolerance = 1e-4),
  step("fit_statistics", criteria(multinom, nominal("1"))),
  step("likelihood_ratio", list(
    overall = drop_of(nominal("1"), multinom),
    terms = lapply(terms, function(term) drop_of(nominal(without(term)), multinom))
  )),
  step("linearity", list(variables = list(`0` = drop_of(multinom, nominal("splines::ns(x, 3) + log(z) + a + s"))))))
case("multinomial with frequencies", "study", spec("multinomial", formula = "choice ~ s * a", weights = "w"),
  step("coefficients", nominal_table(nominal("s * a", weights = d$w)), tolerance = 1e-4))
residual <- residuals(multinom)
scores <- cbind(X * residual[, "bus"], X * residual[, "walk"])
case("multinomial with clusters", "study", spec("multinomial", standard_errors = list(cluster = "site")),
  step("coefficients", lapply(nominal_table(
    multinom, robust(crossprod(rowsum(scores, d$site)) * sites / (sites - 1), multinom)), `[`, 1:2), tolerance = 1e-4))
population <- nominal(right, weights = d$t)
residual <- residuals(population)
case("multinomial in a survey", "study", spec("multinomial", survey = survey), step("coefficients", lapply(nominal_table(
  population, by_design(cbind(X * residual[, "bus"], X * residual[, "walk"]), vcov(population))), `[`, 1:2),
  tolerance = 1e-4))

chances <- list(
  ordinal = function(b, data) t(diff(t(cbind(0, plogis(outer(-c(design(data)[, -1] %*% b[-(1:3)]), b[1:3], "+")), 1)))),
  multinomial = function(b, data) prop.table(exp(cbind(0, design(data) %*% matrix(b, ncol = 2))), 1)[, c(2, 1, 3)]
)
stopifnot(all.equal(unname(chances$ordinal(coef(model), d)), unname(predict(model, study)$fit)))
for (family in names(chances)) {
  at <- unname(if (family == "ordinal") coef(model) else flat)
  covariance <- vcov(if (family == "ordinal") model else multinom)
  average <- function(b, ...) colMeans(chances[[family]](b, modifyList(d, list(...))))
  slope <- delta(function(b) (average(b, x = d$x + 1e-2) - average(b, x = d$x - 1e-2)) / 2e-2, at, covariance)
  change <- delta(function(b) average(b, s = 1) - average(b, s = 0), at, covariance)
  risks <- lapply(0:1, function(s) setNames(delta(function(b) average(b, s = s), at, covariance), c("risk", "std_error")))
  odds <- delta(function(b) qlogis(average(b, x = 60, z = 2, a = factor("q", levels(d$a)), s = 1)), at, covariance)
  ends <- plogis(as.matrix(wald(odds$estimate, odds$std_error)[c("estimate", "conf_low", "conf_high")]))
  case(paste(family, "probabilities"), "study", spec(family),
    step("marginal_effects", list(terms = rbind(slope, change)), list(variables = c("x", "s")), 1e-4),
    step("adjusted_risks", list(variables = lapply(seq_len(nrow(change)), function(k)
      list(levels = rbind(risks[[1]][k, ], risks[[2]][k, ])))), list(variables = "s"), 1e-4),
    step("predictions", list(rows = setNames(data.frame(ends), c("probability", "conf_low", "conf_high"))),
      list(at = list(x = 60, z = 2, a = "q", s = 1)), 1e-4))
}
save_json(cases, "categories.json")
