# Each study design in its usual R package, from a CSV file to a table of coefficients.
# Usage: Rscript designs.R DESIGN FORMULA DATA.csv TABLE.csv
given <- commandArgs(TRUE)
model <- as.formula(given[2])
loans <- data.table::fread(given[3], stringsAsFactors = TRUE, data.table = FALSE)
from_covariance <- function(estimates, covariance) cbind(estimates, sqrt(diag(as.matrix(covariance))))

peers <- list(
  survey = function() {
    design <- survey::svydesign(ids = ~branch, strata = ~region, weights = ~weight, data = loans)
    fit <- survey::svyglm(model, design, family = quasibinomial)
    from_covariance(coef(fit), vcov(fit))
  },
  matched = function() {
    library(survival)
    fit <- clogit(model, loans)
    from_covariance(coef(fit), vcov(fit))
  },
  mixed = function() {
    fit <- lme4::glmer(model, loans, family = binomial)
    from_covariance(lme4::fixef(fit), vcov(fit))
  },
  gee = function() coef(summary(geepack::geeglm(model, binomial, loans, id = household, corstr = "exchangeable"))),
  ordinal = function() {
    fit <- ordinal::clm(model, data = transform(loans, arrears = ordered(arrears)))
    from_covariance(coef(fit), vcov(fit))[names(fit$beta), ]
  },
  multinomial = function() {
    fit <- nnet::multinom(model, transform(loans, arrears = factor(arrears)), Hess = TRUE, maxit = 500, trace = FALSE)
    from_covariance(as.vector(t(coef(fit))), vcov(fit))
  },
  imputed = function() {
    # With weak predictors, the default, predictive mean matching, can give errors above those of the complete cases.
    filled <- mice::complete(mice::mice(loans[all.vars(model)], m = 20, method = "norm", printFlag = FALSE), "all")
    summary(mice::pool(lapply(filled, function(rows) glm(model, binomial, rows))))[c("estimate", "std.error")]
  }
)
write.csv(setNames(as.data.frame(peers[[given[1]]]())[1:2], c("estimate", "std_error")), given[4], row.names = FALSE)
