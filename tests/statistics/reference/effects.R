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

thirds <- cut(births$lwt, quantile(births$lwt, 0:3 / 3), include.lowest = TRUE)
table_two <- function(others) {
  data <- cbind(births, thirds, score = ave(births$lwt, thirds, FUN = median))
  model <- function(term) fit(reformulate(c(term, others), "low"), data)
  list(
    events = as.vector(tapply(data$low, thirds, sum)),
    ratios = c(1, unname(exp(coef(model("thirds"))[2:3]))),
    trend = deviance(model("1")) - deviance(model("score"))
  )
}

values <- list(
  table_two = list(table_two(NULL), table_two(c("age", "race"))),
  table_one = with(births, c(
    t.test(age ~ smoke)$p.value, kruskal.test(lwt ~ smoke)$p.value,
    chisq.test(race, smoke)$p.value, fisher.test(ht, smoke)$p.value
  )),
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
