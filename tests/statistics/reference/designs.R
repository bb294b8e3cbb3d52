# Writes designs.json: surveys, risk ratios and clustered errors. Run it from this folder.
suppressMessages({library(survey); library(sandwich); library(jsonlite)})
nhanes <- read.csv("../../../configs/data/nhanes.csv", stringsAsFactors = TRUE)
births <- read.csv("../../../configs/data/birthwt.csv", stringsAsFactors = TRUE)
exact <- glm.control(epsilon = 1e-14, maxit = 100)

of_survey <- function(formula, design, family = quasibinomial()) {
  fit <- svyglm(formula, design, family = family, control = exact)
  tests <- lapply(attr(terms(formula), "term.labels"), function(term) regTermTest(fit, term))
  list(
    estimate = unname(coef(fit)), std_error = unname(SE(fit)), p_value = unname(coef(summary(fit))[, 4]),
    conf_low = unname(confint(fit)[, 1]), df = fit$df.residual, term_p = I(sapply(tests, function(t) t$p[1]))
  )
}
nhanes$size <- 5 + nhanes$stratum %% 3
whole <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = nhanes)
f <- high_cholesterol ~ age + sex
surveys <- list(
  whole = of_survey(f, whole),
  subpopulation = of_survey(high_cholesterol ~ sex, subset(whole, race == 4)),
  weights_alone = of_survey(f, svydesign(~1, weights = ~weight, data = nhanes)),
  strata_alone = of_survey(f, subset(svydesign(~1, strata = ~stratum, weights = ~weight, data = nhanes), race == 3)),
  finite = of_survey(f, svydesign(~psu, strata = ~stratum, weights = ~weight, fpc = ~size, nest = TRUE, data = nhanes)),
  probit = of_survey(f, whole, quasibinomial("probit")),
  risk_ratios = of_survey(f, whole, quasipoisson())
)
lonely <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = subset(nhanes, stratum != 75 | psu == 1))
for (rule in c("certainty", "adjust")) {
  options(survey.lonely.psu = rule)
  surveys[[rule]] <- of_survey(f, lonely)
}

known <- subset(whole, !is.na(high_cholesterol))
women <- subset(known, sex == levels(nhanes$sex)[1])
fit <- svyglm(f, known, family = quasibinomial(), control = exact)
set_to <- function(level) predict(fit, transform(known$variables, sex = factor(level, levels(sex))), type = "response")
described <- list(
  rate = unname(coef(svymean(~high_cholesterol, known))),
  share = unname(coef(svymean(~sex, known))[1]),
  risk = unname(coef(svymean(~high_cholesterol, women))),
  risk_interval = as.vector(confint(svyciprop(~high_cholesterol, women, method = "xlogit"))),
  logit_error = unname(SE(svyglm(high_cholesterol ~ 1, women, family = quasibinomial(), control = exact))),
  adjusted_risks = sapply(levels(nhanes$sex), function(l) weighted.mean(as.vector(set_to(l)), weights(known)), USE.NAMES = FALSE)
)

births$ward <- births$age %% 12
of_glm <- function(fit, covariance) list(estimate = unname(coef(fit)), std_error = unname(sqrt(diag(covariance))))
poisson_fit <- glm(low ~ smoke + race + lwt, poisson, births, control = exact)
logistic <- glm(low ~ smoke + race + lwt, binomial, births, control = exact)
race <- grep("race", names(coef(logistic)))
clustered <- vcovCL(logistic, ~ward)
wald <- drop(coef(logistic)[race] %*% solve(clustered[race, race], coef(logistic)[race]))
write_json(
  list(
    surveys = surveys, described = described,
    risk_ratios = list(
      hc0 = of_glm(poisson_fit, vcovHC(poisson_fit, "HC0")), hc3 = of_glm(poisson_fit, vcovHC(poisson_fit, "HC3")),
      cluster = of_glm(poisson_fit, vcovCL(poisson_fit, ~ward))
    ),
    few_clusters = c(of_glm(logistic, clustered), list(
      conf_low = unname(coef(logistic) - qt(0.975, 11) * sqrt(diag(clustered))),
      race_p = pf(wald * 10 / (2 * 11), 2, 10, lower.tail = FALSE)
    ))
  ),
  "designs.json", auto_unbox = TRUE, digits = 12
)
