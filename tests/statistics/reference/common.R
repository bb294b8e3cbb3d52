# A case is a spec, and R's values for some of its steps, in the shape that results.json gives them.
study <- read.csv("study.csv", stringsAsFactors = TRUE)
groups <- read.csv("groups.csv", stringsAsFactors = TRUE)
cases <- list()
case <- function(name, data, spec, ...) cases[[name]] <<- list(data = data, spec = spec, steps = list(...))
step <- function(name, values, options = setNames(list(), character()), tolerance = 1e-5)
  list(name = name, options = options, values = values, tolerance = tolerance)
save_json <- function(value, file) {
  lines <- sapply(value, jsonlite::toJSON, auto_unbox = TRUE, digits = I(10), na = "null", rownames = FALSE)
  writeLines(c("{", paste0('"', gsub('"', '\\\\"', names(value)), '": ', lines, collapse = ",\n"), "}"), file)
}
tight <- glm.control(1e-14, 200)
fit <- function(formula, data = study, link = "logit", family = binomial)
  do.call(glm, list(as.formula(formula), family(link), data, control = tight))
chi <- function(statistic, df) list(statistic = statistic, df = df, p_value = pchisq(statistic, df, lower.tail = FALSE))
lr <- function(reduced, full) chi(deviance(reduced) - deviance(full), df.residual(reduced) - df.residual(full))
wald <- function(estimate, error, df = Inf) data.frame(
  estimate, std_error = error, p_value = 2 * pt(-abs(estimate / error), df),
  conf_low = estimate - qt(0.975, df) * error, conf_high = estimate + qt(0.975, df) * error
)
