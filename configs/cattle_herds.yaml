# A clustered study: Lesnoff and others (2004), from R's lme4 package.
title: Contagious bovine pleuropneumonia in Ethiopian herds
subtitle: New infections in 15 herds of zebu cattle, over four periods
data: data/cbpp.csv
study: {unit: animal-period}
variables:
  incidence: {label: a new infection}
  period: {label: period, type: categorical}
formula: incidence / size ~ period + (1 | herd)
steps:
  - coefficients
  - random_effects: {name_clusters: true}
  - adjusted_risks
  - likelihood_ratio
  - fit_statistics
  - empirical_logit
  - residuals
  - methods
