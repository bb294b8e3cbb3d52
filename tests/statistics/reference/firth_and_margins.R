# Needs logistf and marginaleffects.
source("common.R")
library(splines)
library(marginaleffects)
options(marginaleffects_numDeriv = list(method = "Richardson"))

firth <- function(f, data) with(
  logistf::logistf(as.formula(f), data, control = logistf::logistf.control(200, xconv = 1e-9, gconv = 1e-9),
                   plcontrol = logistf::logistpl.control(1000, xconv = 1e-9, lconv = 1e-9)),
  data.frame(estimate = coefficients, conf_low = ci.lower, conf_high = ci.upper, lr_p_value = prob)
)
case("Firth", "study", list(formula = "y ~ x + a + s", method = "firth"),
     step("coefficients", list(terms = firth("y ~ x + a + s", study)), tolerance = 1e-4))
case("Firth under separation", "study", list(formula = "y ~ z + sure", method = "firth"),
     step("coefficients", list(terms = firth("y ~ z + sure", transform(study, sure = as.numeric(y == 1 & k == 4)))), tolerance = 1e-4))

effect <- function(table) data.frame(estimate = table$estimate, std_error = table$std.error)
for (link in c("logit", "probit", "cloglog")) for (f in c("y ~ x + log(z) + a + s", "y ~ ns(x, 3) + a * s + z:s + z + offset(t / 4)")) {
  m <- fit(f, link = link)
  slopes <- lapply(c("x", "z", "a", "s"), function(name) effect(avg_slopes(m, variables = name, eps = 1e-4)))
  risks <- avg_predictions(m, variables = "a", type = "response")
  differences <- effect(avg_comparisons(m, variables = "a"))
  ratios <- effect(avg_comparisons(m, variables = "a", comparison = "lnratioavg"))
  risks <- risks[order(risks$a), ]
  levels <- lapply(1:3, function(i) c(
    list(risk = risks$estimate[i], std_error = risks$std.error[i]),
    if (i > 1) list(difference = as.list(differences[i - 1, ]), log_ratio = as.list(ratios[i - 1, ]))
  ))
  case(paste("margins", link, f), "study", list(formula = f, link = link),
       step("marginal_effects", list(terms = do.call(rbind, slopes)), list(variables = c("x", "z", "a", "s")), 1e-3),
       step("adjusted_risks", list(variables = list(list(levels = levels))), list(variables = "a"), 1e-3))
}
save_json(cases, "firth_and_margins.json")
