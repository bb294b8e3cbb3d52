# The synthetic data of the statistical tests. Each script here runs from this folder: Rscript make_data.R
set.seed(11)
n <- 240
study <- data.frame(
  x = round(rnorm(n, 50, 10), 1), z = round(rlnorm(n), 2) + 0.05, k = sample(0:4, n, TRUE, c(4, 3, 2, 2, 1)),
  a = sample(c("p", "q", "r"), n, TRUE), b = sample(c("u", "v"), n, TRUE), s = rbinom(n, 1, 0.4),
  t = round(runif(n, 0.5, 3), 1), site = sample(40, n, TRUE)
)
study$y <- with(study, rbinom(n, 1, plogis(-3.8 + 0.06 * x + 0.4 * log(z) + 0.8 * (a == "r") + 0.7 * s)))
write.csv(study, "study.csv", row.names = FALSE, quote = FALSE)

groups <- expand.grid(dose = 1:8, a = c("p", "q", "r"))
groups$n <- sample(8:30, 24, TRUE)
groups$e <- with(groups, rbinom(24, n, plogis(-2 + 0.35 * dose + 0.5 * (a == "r") + rnorm(24, 0, 0.5))))
write.csv(groups, "groups.csv", row.names = FALSE, quote = FALSE)
