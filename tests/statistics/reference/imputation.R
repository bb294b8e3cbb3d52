# Writes imputation.json. Run it from this folder. incomplete.csv is synthetic.
suppressMessages({library(mice); library(survey); library(sandwich); library(jsonlite)})
d <- read.csv("../../../configs/data/incomplete.csv", na.strings = c("", "NA"), stringsAsFactors = TRUE)
index <- seq_len(nrow(d)) - 1
extras <- data.frame(site = index %% 60, w = 1 + index %% 3, grade = d$y * (1 + index %% 2))
f <- y ~ x + z + g
# x is normal, so it is drawn from a normal model: predictive mean matching would thin its tails.
completed <- lapply(complete(mice(d, m = 100, method = c("", "norm", "", "polyreg"), seed = 1, printFlag = FALSE), "all"), cbind, extras)

rubin <- function(analyse) {
  fits <- lapply(completed, analyse)
  estimates <- sapply(fits, `[[`, 1)
  within <- rowMeans(sapply(fits, function(fit) diag(as.matrix(fit[[2]]))))
  list(estimate = unname(rowMeans(estimates)), std_error = unname(sqrt(within + 1.01 * apply(estimates, 1, var))))
}
plain <- function(fit, covariance = vcov(fit)) list(coef(fit), covariance)
analyses <- list(
  binomial = function(d) plain(glm(f, binomial, d)),
  risk_ratios = function(d) plain(fit <- glm(f, poisson, d), vcovHC(fit, "HC0")),
  survey = function(d) plain(svyglm(f, svydesign(~site, weights = ~w, data = d), family = quasibinomial())),
  clustered = function(d) plain(fit <- glm(f, binomial, d), vcovCL(fit, d$site)),
  gee = function(d) plain(geepack::geeglm(f, binomial, d[order(d$site), ], id = site, corstr = "exchangeable")),
  mixed = function(d) {
    fit <- suppressMessages(lme4::glmer(y ~ x + z + g + (1 | site), d, binomial, nAGQ = 0))
    list(lme4::fixef(fit), vcov(fit))
  },
  ordinal = function(d) {
    fit <- ordinal::clm(ordered(grade) ~ x + z + g, data = d)
    list(fit$beta, vcov(fit)[-(1:2), -(1:2)])
  }
)

five <- lapply(completed[1:5], function(d) glm(f, binomial, d))
pooled <- pool(five)
d1 <- D1(as.mira(five), as.mira(lapply(completed[1:5], function(d) glm(y ~ x + z, binomial, d))))$result
pooling <- list(
  estimates = unname(t(sapply(five, coef))), covariances = unname(lapply(five, function(fit) unname(vcov(fit)))),
  complete_df = five[[1]]$df.residual, estimate = pooled$pooled$estimate, std_error = sqrt(pooled$pooled$t),
  df = pooled$pooled$df, fmi = pooled$pooled$fmi, p_value = summary(pooled)$p.value, d1 = d1[1], d1_p_value = d1[4]
)
write_json(
  c(lapply(analyses, rubin), list(pooling = pooling, complete_cases = unname(coef(glm(f, binomial, d))))),
  "imputation.json", auto_unbox = TRUE, digits = 12
)
