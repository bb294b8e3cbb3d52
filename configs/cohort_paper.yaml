# A cohort paper's tables and figures. The data are synthetic: see data/cohort.py.
# For a Word file, run it with --format docx.
title: Body mass index and the risk of diabetes
subtitle: A synthetic cohort
data: {path: data/cohort.csv, where: [prior_diabetes = 0]}
study: {design: cohort, unit: participant}
exposure: bmi
variables:
  diabetes: {label: incident diabetes}
  bmi: {label: body mass index, unit: kg/m²}
  age: {label: age, unit: year, per: 10}
  sex: {label: sex}
  smoking: {label: smoking, order: [Never, Former, Current]}
  active: {label: physical activity}
models:
  Spline: {formula: "diabetes ~ ns(bmi, 3) + age + sex + smoking + active"}
  Crude: {formula: "diabetes ~ quantiles(bmi, 4)"}
  Age and sex: {formula: "diabetes ~ quantiles(bmi, 4) + age + sex"}
  Full: {formula: "diabetes ~ quantiles(bmi, 4) + age + sex + smoking + active"}
steps:
  - table_one
  - table_two: {models: [Crude, Age and sex, Full]}
  - ratio_curve: {models: Spline, equation: false}
  - subgroups: {by: [sex, active], models: Full}
  - default
output: {ratio_decimals: 2}
