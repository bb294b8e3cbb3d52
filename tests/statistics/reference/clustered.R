# Matched sets, random intercepts and GEE. Needs survival, lme4 and geepack. It also writes visits.csv, which is synthetic.
source("common.R")
library(survival)
set.seed(12)
site <- rep(1:45, sample(2:14, 45, replace = TRUE))
visits <- data.frame(
  site, x = round(rnorm(length(site), 50, 10)), a = sample(c("p", "q", "r"), length(site), replace = TRUE),
  w = rbinom(45, 1, 0.5)[site], t = sample(1:3, length(site), replace = TRUE)
)
visits$y <- with(visits, rbinom(length(site), 1, plogis(-3.5 + 0.05 * x + 0.6 * (a == "q") + 0.9 * w + rnorm(45)[site])))
visits$flat <- with(visits, ifelse(seq_along(site) %% 5 == 0, 1 - w, w))  # sites differ by w alone
write.csv(visits[sample(nrow(visits)), ], "visits.csv", row.names = FALSE, quote = FALSE)
infert <- read.csv("../../../configs/data/infert.csv")
cbpp <- read.csv("../../../configs/data/cbpp.csv")
terms_of <- function(estimate, error) list(terms = data.frame(estimate = unname(estimate), std_error = unname(error)))

# Matched sets
conditional <- function(formula, data = visits)
  do.call(clogit, list(as.formula(formula), data, control = coxph.control(eps = 1e-12, toler.chol = 1e-14)))
matched <- function(name, formula, data = "visits", ...) {
  m <- conditional(formula, get(data))
  case(
    name, data, list(formula = formula), step("coefficients", terms_of(coef(m), sqrt(diag(vcov(m))))),
    step("likelihood_ratio", list(overall = chi(2 * diff(m$loglik), length(coef(m))))),
    step("score_test", chi(m$score, length(coef(m)))),
    step("fit_statistics", list(log_likelihood = m$loglik[2], aic = AIC(m))), ...
  )
}
matched("one case in a set", "case ~ spontaneous + induced + strata(stratum)", "infert")
matched("several cases in a set", "y ~ x + a + strata(site)", "visits", step("matched_sets", list(
  sets = 45, informative = sum(tapply(visits$y, visits$site, function(y) var(y) > 0))
)))
matched("large sets, from two columns", "y ~ x + strata(w, a)")
matched("matched, with an offset and a spline", "y ~ poly(x, 2) + offset(log(t)) + strata(site)")
m <- conditional("y ~ x + a + strata(site)")
rise <- function(value) {
  visits$held <- value * visits$x
  2 * (m$loglik[2] - conditional("y ~ a + offset(held) + strata(site)", visits)$loglik[2])
}
ends <- function(rise, estimate, error) sapply(c(-1, 1), function(side)
  uniroot(function(value) rise(value) - qchisq(0.95, 1), sort(estimate + side * c(1, 3) * error), tol = 1e-9)$root)
limits <- ends(rise, coef(m)[1], sqrt(vcov(m)[1, 1]))
case(
  "matched profile", "visits", list(formula = "y ~ x + a + strata(site)"),
  step("coefficients", list(terms = list("0" = list(conf_low = limits[1], conf_high = limits[2])))),
  step("likelihood_ratio", list(terms = list("1" = chi(2 * (m$loglik[2] - conditional("y ~ x + strata(site)")$loglik[2]), 2))))
)

# A random intercept
precise <- lme4::glmerControl("bobyqa", optCtrl = list(rhoend = 1e-10), tolPwrss = 1e-12, check.conv.singular = "ignore")
mixed <- function(formula, data = visits, link = "logit")
  do.call(lme4::glmer, list(as.formula(formula), data, binomial(link), nAGQ = 25, control = precise))
random <- function(name, formula, data = "visits", link = "logit") {
  m <- mixed(formula, get(data), link)
  sd <- unname(lme4::getME(m, "theta"))
  latent <- c(logit = pi^2 / 3, probit = 1, cloglog = pi^2 / 6)[[link]]
  case(
    name, data, list(formula = formula, link = link),
    step("coefficients", terms_of(lme4::fixef(m), sqrt(diag(as.matrix(vcov(m))))), tolerance = 5e-4),
    step("random_effects", list(sd = sd, icc = sd^2 / (sd^2 + latent)), tolerance = 1e-4)
  )
}
random("random intercept, in groups", "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd)", "cbpp")
random("random intercept", "y ~ scale(x) + a + w + (1 | site)")
random("random intercept, probit", "y ~ scale(x) * w + (1 | site)", link = "probit")
random("random intercept, cloglog and offset", "y ~ a + offset(log(t)) + (1 | site)", link = "cloglog")
m <- mixed("y ~ a + w + (1 | site)")
deviance_at <- do.call(lme4::glmer, list(y ~ a + w + (1 | site), visits, binomial, nAGQ = 25, control = precise, devFunOnly = TRUE))
best <- c(lme4::getME(m, "theta"), lme4::fixef(m))
covariance <- 2 * solve(m@optinfo$derivs$Hessian)
limits_of <- function(j) ends(function(value) {
  others <- optim(best[-j], function(rest) deviance_at(append(rest, value, j - 1)), method = "BFGS", control = list(reltol = 1e-13))
  others$value - deviance_at(best)
}, best[j], sqrt(covariance[j, j]))
of_sd <- limits_of(1); of_w <- limits_of(5)
# The risk averaged over the rows and over the intercepts, were every w the same.
risk <- function(theta, w) {
  X <- model.matrix(m); X[, "w"] <- w
  mean(sapply(X %*% theta[-1], function(eta) integrate(function(z) plogis(eta + theta[1] * z) * dnorm(z), -Inf, Inf, rel.tol = 1e-11)$value))
}
change <- function(theta) risk(theta, 1) - risk(theta, 0)
slope <- sapply(seq_along(best), function(j) (change(best + 1e-4 * (seq_along(best) == j)) - change(best - 1e-4 * (seq_along(best) == j))) / 2e-4)
against_none <- c(2 * (logLik(m) - logLik(fit("y ~ a + w", visits))))
case(
  "random intercept, profile and margins", "visits", list(formula = "y ~ a + w + (1 | site)"),
  step("coefficients", list(terms = list("3" = list(conf_low = of_w[1], conf_high = of_w[2]))), tolerance = 1e-3),
  step("random_effects", tolerance = 1e-3, list(
    sd_low = of_sd[1], sd_high = of_sd[2], median_odds_ratio = unname(exp(sqrt(2) * best[1] * qnorm(0.75))),
    test = list(statistic = against_none, p_value = pchisq(against_none, 1, lower.tail = FALSE) / 2)
  )),
  step("likelihood_ratio", list(terms = list("1" = chi(c(2 * (logLik(m) - logLik(mixed("y ~ a + (1 | site)")))), 1))), tolerance = 1e-4),
  step("fit_statistics", list(log_likelihood = c(logLik(m)), aic = AIC(m), bic = BIC(m))),
  step("marginal_effects", options = list(variables = I("w")), tolerance = 1e-3,
       list(terms = list(list(estimate = change(best), std_error = sqrt(c(slope %*% covariance %*% slope))))))
)
# The variance is zero with w, and large without it.
m <- mixed("flat ~ w + (1 | site)")
stopifnot(lme4::isSingular(m))
case(
  "a variance of zero", "visits", list(formula = "flat ~ w + (1 | site)"),
  step("random_effects", list(sd = 0, sd_low = 0)),
  step("likelihood_ratio", list(terms = list(chi(c(2 * (logLik(m) - logLik(mixed("flat ~ 1 + (1 | site)")))), 1))), tolerance = 1e-4)
)

# GEE
gee <- function(name, formula, data = "visits", cluster = "site", link = "logit") {
  rows <- get(data); rows$id <- rows[[cluster]]
  m <- do.call(geepack::geeglm, list(
    as.formula(formula), binomial(link), rows, id = rows$id, corstr = "exchangeable", control = geepack::geese.control(1e-12, 200)
  ))
  case(
    name, data, list(formula = formula, link = link, method = "gee", standard_errors = list(cluster = cluster)),
    step("coefficients", terms_of(coef(m), sqrt(diag(vcov(m))))),
    step("working_correlation", list(correlation = unname(m$geese$alpha)))
  )
}
gee("gee", "y ~ x + a + w")
gee("gee, probit and offset", "y ~ x * w + offset(log(t))", link = "probit")
gee("gee, in groups", "cbind(incidence, size - incidence) ~ factor(period)", "cbpp", "herd")
save_json(cases, "clustered.json")
