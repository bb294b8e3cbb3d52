# Effects inside interactions, standardised risks and a paper's tables. Run from this folder: Rscript effects.R
library(emmeans)
births <- read.csv("../../../configs/data/birthwt.csv")
fit <- function(formula, data = births) glm(formula, binomial, data, control = list(epsilon = 1e-12, maxit = 100))
wald <- function(rows) list(estimate = rows$estimate, std_error = rows$SE)
quartiles <- unname(quantile(births$age, c(0.25, 0.5, 0.75)))
by_age <- function(model) {
  wald(as.data.frame(pairs(emmeans(model, ~ smoke | age, at = list(age = quartiles), data = births), reverse = TRUE)))
}
risk <- function(model, data, ...) mean(predict(model, transform(data, ...), type = "response"))

squared <- fit(low ~ age + I(age^2) + smoke)
no_events <- transform(births, low = ifelse(race == "black", 0, low))
limit <- suppressWarnings(fit(low ~ smoke + race, no_events))
slopes <- as.data.frame(emtrends(fit(low ~ lwt * race), ~race, var = "lwt", data = births))

values <- list(
  smoke_by_age = by_age(fit(low ~ smoke * age + race)),
  smoke_by_spline = by_age(fit(low ~ smoke * splines::ns(age, 2))),
  lwt_by_race = list(estimate = slopes$lwt.trend, std_error = slopes$SE),
  squared = list(
    prediction = unname(predict(squared, data.frame(age = 35, smoke = 1), type = "response")),
    risks = c(risk(squared, births, age = 20), risk(squared, births, age = 35)),
    slope = (risk(squared, births, age = age + 1e-5) - risk(squared, births, age = age - 1e-5)) / 2e-5,
    test = anova(fit(low ~ smoke), squared, test = "LRT")$Deviance[2]
  ),
  no_events = c(risk(limit, no_events, smoke = 0), risk(limit, no_events, smoke = 1))
)
jsonlite::write_json(values, "effects.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
