# R's term order, column names and model matrix for each formula. A column is summarised by two weighted sums.
source("common.R")
library(splines)
study <- study[c("y", "x", "z", "k", "a", "b", "s", "t")]
formulas <- c(
  "1", "x", "a * b", "a:b", "a:x", "x:a + b", "b:a + a", "a + a:b", "x + x:a", "a:b + x", "b + a:b:x", "a:b:x",
  "0 + a", "0 + x + a", "a + b - 1", "-1 + a * b", "0 + a:b", "0 + x:a + b", "0 + x:a", "0 + x + 1", "x - 0", "x - 1 + 1",
  "(a + b + x)^2", "(a + b + x)^3 - a:b", "(x + z)^2 - x", "x^2", "a * b * x", "a * (x + z)", "(a + b):(x + z)",
  "(a + b) * (x + z)", "a/b", "a/x", "a/(b + x)", "(a + b)/x", "a/b/x", "b %in% a", "a + x %in% a", "x + z - z",
  "x - z + z", "a * b - a", "a * b - b - a", "x - (z - 1) + z", "x:z + z:x + x:x", ".", ". - t - k", "(. - k - t - z - s)^2",
  "x + a:b + b:s", "a:x + a:z", "x:z + x:a", "factor(k) * x", "factor(k):s", "I(k > 1) * a", "0 + I(k > 1)", "I(a == \"q\")",
  "I(a %in% c(\"p\", \"r\")) + I(k %in% c(1, 3))", "I(x^2) + I(k^2)", "I(-k^2 + 2^-k)", "I(x - z - k) + I(x/z/t)",
  "I(k%%2) + I(x%/%10)", "I(!k > 1 & s == 1 | z < 1)", "I((k > 1) * x)", "log(z) + sqrt(x) + exp(s)", "log(z, 2) + log(x, base = 10)",
  "poly(x, 3)", "poly(k, 2) * b", "poly(z, 2, raw = TRUE)", "poly(log(z), degree = 2)", "ns(x, 3)", "ns(z, df = 4):a",
  "ns(k, 3)", "ns(x, 1)", "ns(x, knots = c(45, 55))", "ns(x, 3, Boundary.knots = c(35, 65))", "bs(x)", "bs(x, 5)",
  "bs(z, df = 4, degree = 2)", "bs(x, knots = 50, degree = 1)", "scale(x) * scale(z)", "scale(x, scale = FALSE)",
  "scale(x, center = FALSE)", "scale(x, 50, 10)", "scale(x, center = 1)", "scale(x, 50, 1)",
  "cut(x, c(-Inf, 45, 55, Inf)) * s", "cut(k, c(-1, 1, 2, 100), right = FALSE)", "cut(log(z), 3)",
  "x + offset(log(t))", "offset(t) + a + offset(-z)"
)
probe <- cbind(sin(seq_len(nrow(study))), 1)
save_json(sapply(formulas, simplify = FALSE, function(right) {
  frame <- model.frame(as.formula(paste("y ~", right)), study)
  matrix <- model.matrix(terms(frame), frame)
  offset <- model.offset(frame)
  list(
    terms = I(attr(terms(frame), "term.labels")), names = I(colnames(matrix)), sums = unname(crossprod(matrix, probe)),
    offset = if (is.null(offset)) NA else sum(offset * probe[, 1])
  )
}), "formulas.json")
