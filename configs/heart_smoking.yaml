# Published counts from the teaching extract of the Framingham Heart Study.
title: Smoking and ten-year coronary heart disease
subtitle: Counts from the Framingham Heart Study's teaching extract
data: data/heart_smoking.csv
variables:
  chd: {label: coronary heart disease}
  smoker: {label: smoking, levels: {no: Non-smoker, yes: Smoker}}
formula: chd / people ~ smoker
explain: true
steps: [empirical_logit, coefficients, likelihood_ratio, adjusted_risks, conditions]
