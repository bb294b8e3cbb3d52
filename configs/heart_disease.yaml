# Needs your own copy of the 4,240-row teaching extract of the Framingham Heart Study, which is not ours to ship.
# It circulates as framingham.csv: search Kaggle for "Framingham heart study dataset". Then:
#   reportgen run heart_disease.yaml --param framingham=/full/path/to/framingham.csv
params:
  framingham:
title: Age and ten-year coronary heart disease
subtitle: The Framingham Heart Study's teaching extract
data: ${framingham}
variables:
  TenYearCHD: {label: coronary heart disease}
  age: {label: age, unit: year, per: 10}
formula: TenYearCHD ~ age
explain: true
conditions:
  randomness: The participants were residents of one town, not a random sample of a wider population.
