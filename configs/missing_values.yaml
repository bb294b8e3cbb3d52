# Multiple imputation: rows that lack a predictor stay in the analysis. The data are synthetic.
title: Risk factors, with missing values imputed
data: data/incomplete.csv
formula: y ~ x + z + g
impute: {imputations: 30}
study: {design: cohort, unit: participant}
variables:
  y: {label: the disease}
  x: {label: biomarker}
  z: {label: frailty score}
  g: {label: treatment group}
steps: [table_one, default, methods]
