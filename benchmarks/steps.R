# Each step as an R user would write it, from a CSV file to its main numbers. steps.py calls these.
terms <- ~ purpose + age + log(income) + dti + utilisation
model_of <- function(outcome, more = "") as.formula(paste(outcome, "~", deparse(terms[[2]]), more))
logistic <- function(rows, more = "") glm(model_of("defaulted", more), binomial, rows)
roc_of <- function(fit, rows) pROC::roc(rows$defaulted, predict(fit, rows), direction = "<", quiet = TRUE)
deciles <- function(x) cut(x, unique(quantile(x, 0:10 / 10)), include.lowest = TRUE)
saved_fit <- function() readRDS(Sys.getenv("SAVED_FIT"))
matched_fit <- function(model, rows) {
  library(survival)
  clogit(model, rows)
}

peers <- list(
  allocation = function(loans) {
    confint.default(logistic(loans, "+ arm"))
    chisq.test(table(loans$arm))$statistic
  },
  crosstab = function(loans) {
    confint.default(logistic(loans))
    mantelhaen.test(table(loans$term, loans$defaulted, loans$grade) + 0, correct = FALSE)
    fisher.test(loans$term, loans$defaulted)
    chisq.test(loans$term, loans$defaulted, correct = FALSE)$statistic
  },
  table_two = function(loans) {
    fit <- logistic(loans, "+ grade")
    confint.default(fit)
    anova(logistic(loans), logistic(loans, "+ as.integer(grade)"), test = "LRT")
    exp(coef(fit)["gradeF"])
  },
  exposure = function(loans) {
    fit <- logistic(loans, "+ grade")
    risks <- sapply(levels(loans$grade), function(level) {
      x <- model.matrix(formula(fit), transform(loans, grade = factor(level, levels(grade))))
      risk <- plogis(drop(x %*% coef(fit)))
      gradient <- colMeans(x * risk * (1 - risk))
      c(mean(risk), sqrt(gradient %*% vcov(fit) %*% gradient))
    })
    risks[2, "F"]
  },
  ratio_curve = function(loans) {
    fit <- rms::lrm(defaulted ~ purpose + age + rms::rcs(dti, c(5, 14, 21, 40)), loans, tol = 1e-12)
    others <- list(purpose = "car", age = 40)
    anova(fit)
    exp(rms::contrast(fit, c(others, dti = list(c(30, 4:44))), c(others, dti = 18))$Contrast[1])
  },
  effective_dose = function(loans) MASS::dose.p(glm(defaulted ~ dti, binomial, loans), p = 0.2)[[1]],
  holdout = function(loans) {
    fit <- logistic(loans[loans$arm == 0, ])
    pROC::ci.auc(roc_of(fit, loans[loans$arm == 0, ]))
    test <- loans[loans$arm == 1, ]
    glm(test$defaulted ~ predict(fit, test), binomial)
    pROC::ci.auc(roc_of(fit, test))[2]
  },
  compare_predictions = function(loans) {
    curves <- lapply(c("", "+ grade"), \(more) roc_of(logistic(loans[loans$arm == 0, ], more), loans[loans$arm == 1, ]))
    diff(pROC::roc.test(curves[[1]], curves[[2]], paired = TRUE)$estimate)
  },
  information_value = function(loans) {
    confint.default(logistic(loans))
    sapply(loans[all.vars(terms)], function(x) {
      shares <- prop.table(table(if (is.factor(x)) x else deciles(x), loans$defaulted), 2)
      sum((shares[, 1] - shares[, 2]) * log(shares[, 1] / shares[, 2]))
    })[["purpose"]]
  },
  scorecard = function(loans) {
    fit <- glm(defaulted ~ purpose + grade + deciles(dti) + deciles(score), binomial, loans)
    -20 / log(2) * coef(fit)[["purposeother"]]
  },
  modified_poisson = function(loans) {
    sqrt(sandwich::vcovHC(glm(model_of("defaulted"), poisson, loans), "HC0")["utilisation", "utilisation"])
  },
  survey_design = function(loans) {
    design <- survey::svydesign(ids = ~branch, strata = ~region, weights = ~weight, data = loans)
    survey::svyglm(model_of("defaulted"), design, family = quasibinomial)
    survey::svyby(~defaulted, ~purpose, design, survey::svymean)$defaulted[1]
  },
  imputation = function(loans) {
    model <- defaulted ~ purpose + age + known_dti + known_score
    mice::md.pattern(loans[all.vars(model)], plot = FALSE)
    filled <- mice::complete(mice::mice(loans[all.vars(model)], m = 20, method = "norm", printFlag = FALSE), "all")
    mice::pool(lapply(filled, function(rows) glm(model, binomial, rows)))
    coef(glm(model, binomial, loans))[["known_score"]]
  },
  matched_sets = function(loans) {
    matched_fit(model_of("defaulted", "+ strata(household)"), loans)
    sum(tapply(loans$defaulted, loans$household, var) > 0)
  },
  matched_logits = function(loans) {
    matched_fit(model_of("defaulted", "+ strata(household)"), loans)
    for (name in all.vars(terms)[-1]) matched_fit(defaulted ~ x + strata(household), cbind(loans, x = deciles(loans[[name]])))
    coef(matched_fit(defaulted ~ purpose + strata(household), loans))[["purposeother"]]
  },
  matched_residuals = function(loans) {
    # The exact method has no residuals in R, so this is Breslow's, and only its time is compared.
    library(survival)
    fit <- clogit(model_of("defaulted", "+ strata(household)"), loans, method = "breslow", model = TRUE)
    residuals(fit, "dfbetas", collapse = loans$household)
    NA
  },
  random_effects = function(loans) {
    fit <- lme4::glmer(restructured ~ purpose + scale(dti) + scale(utilisation) + (1 | branch), loans, binomial)
    lme4::ranef(fit)
    sqrt(lme4::VarCorr(fit)$branch[[1]])
  },
  working_correlation = function(loans) {
    model <- model_of("restructured")
    environment(model) <- environment()
    loans <- loans[order(loans$household), ]
    geepack::geeglm(model, binomial, loans, id = household, corstr = "exchangeable")$geese$alpha
  },
  category_probabilities = function(loans) {
    fit <- ordinal::clm(arrears ~ dti, data = transform(loans, arrears = ordered(arrears)))
    predict(fit, data.frame(dti = quantile(loans$dti, 0:50 / 50)), interval = TRUE)
    NA
  },
  proportional_odds = function(loans) {
    loans$arrears <- ordered(loans$arrears)
    suppressWarnings(ordinal::clm(model_of("arrears"), data = loans))
    cuts <- lapply(1:3, function(cut) glm(model_of(sprintf("as.integer(arrears) > %d", cut)), binomial, loans))
    coef(cuts[[3]])[["utilisation"]]
  },
  data_quality = function(loans) {
    predict(saved_fit(), loans)
    sapply(loans[all.vars(terms)], function(x) c(mean(is.na(x)), range(as.numeric(x))))
    nrow(loans)
  },
  expected_performance = function(loans) {
    risk <- sort(predict(saved_fit(), loans, type = "response"))
    sum(risk * (cumsum(1 - risk) - (1 - risk))) / (sum(risk) * sum(1 - risk) - sum(risk * (1 - risk)))
  }
)

read_loans <- function(path) data.table::fread(path, stringsAsFactors = TRUE, data.table = FALSE)
run_step <- function(name, path) peers[[name]](read_loans(path))

# Prints the seconds and the number, once the packages are loaded.
time_step <- function(name, path, small_path) {
  suppressWarnings(run_step(name, small_path))
  cat(system.time(number <- run_step(name, path))[["elapsed"]], format(number, digits = 12))
}

render_step <- function(name, path) {
  writeLines(c("---", "title: A step", "---", "```{r}", "run_step(name, path)", "```"), page <- tempfile(fileext = ".Rmd"))
  rmarkdown::render(page, rmarkdown::html_document(theme = NULL, highlight = NULL, mathjax = NULL), quiet = TRUE)
}

save_fit <- function(path) saveRDS(logistic(read_loans(path)), Sys.getenv("SAVED_FIT"), compress = FALSE)

score <- function(path, out) {
  loans <- read_loans(path)
  found <- predict(saved_fit(), loans, se.fit = TRUE)
  ends <- plogis(found$fit + found$se.fit %o% qnorm(c(0.5, 0.025, 0.975)))
  data.table::fwrite(cbind(loans, ends), out)
}
