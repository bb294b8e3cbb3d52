# 1,892 NFL kicks of 19 to 58 yards, reconstructed from the summary tables of a published course analysis.
# Beyond 28 yards, the makes at each distance are one allocation that fits those tables, not the record.
title: Field goal success by distance
subtitle: 1,892 NFL kicks, reconstructed from published summary tables
data: data/field_goals.csv
study: {unit: kick}
variables:
  result: {label: kick}
  distance: {label: kick distance, unit: yard}
event: made
confidence: 0.99
models:
  grouped:
    formula: result ~ distance
    grouping: {by: [distance], min_trials: 10}
  ungrouped:
    formula: result ~ distance
conditions:
  randomness: The kicks are those that teams chose to try, not a random sample.
  independence: The same kickers appear many times, so the kicks are only roughly independent.
steps:
  - compare_models
  - coefficients
  - fitted_curve
  - likelihood_ratio
  - fit_statistics
  - goodness_of_fit
  - hosmer_lemeshow: {models: ungrouped}
  - hosmer_lemeshow: {models: ungrouped, method: balanced, title: "Hosmer–Lemeshow test, balanced groups"}
  - empirical_logit: {models: grouped, method: values}
  - residuals
  - linearity: {models: grouped}
  - discrimination: {models: ungrouped}
  - conditions: {models: grouped}
