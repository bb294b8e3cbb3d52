# One page for readers who are no statisticians, laid out by the template in the folder brief.
# The data are Hosmer and Lemeshow's low birth weight study (Baystate Medical Center, 1986), from R's MASS package.
title: What goes with low birth weight?
subtitle: 189 births at Baystate Medical Center, 1986 (data from Hosmer and Lemeshow)
data: data/birthwt.csv
study: {unit: birth}
variables:
  low: {label: low birth weight}
  lwt: {label: maternal weight, unit: lb, per: 10}
  smoke: {label: smoking in pregnancy, levels: {0: No, 1: Yes}}
  ht: {label: hypertension, levels: {0: No, 1: Yes}}
formula: low ~ lwt + smoke + ht
steps: [coefficients, data, linearity, residuals]
output: {formats: [html], templates: brief, accent: "#7a1f3d", digits: 2}
