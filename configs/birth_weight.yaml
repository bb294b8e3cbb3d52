# Hosmer and Lemeshow's low birth weight study (Baystate Medical Center, 1986), from R's MASS package.
title: Risk factors for low birth weight
subtitle: 189 births at Baystate Medical Center, 1986 (data from Hosmer and Lemeshow)
data: data/birthwt.csv
study: {unit: birth}
variables:
  low: {label: low birth weight}
  age: {label: maternal age, unit: year, per: 5}
  lwt: {label: maternal weight, unit: lb, per: 10}
  race: {label: race, reference: white, order: [white, black, other], levels: {white: White, black: Black, other: Other}}
  smoke: {label: smoking in pregnancy, levels: {0: No, 1: Yes}}
  ht: {label: hypertension, levels: {0: No, 1: Yes}}
  ui: {label: uterine irritability, levels: {0: No, 1: Yes}}
formula: low ~ age + lwt + race + smoke + ht + ui
conditions:
  randomness: The births come from one hospital, so the results may not carry over to others.
  independence: Each row is a different birth.
steps:
  - table_one
  - coefficients
  - text: >
      The exposure of most interest is **smoking**. Its adjusted odds ratio is
      {{ coefficients.odds_ratios.smoke[Yes].estimate }}; the next table sets it beside the crude one.
  - crude_adjusted
  - adjusted_risks: {variables: [smoke, ht]}
  - effect_plots: {variables: [lwt, age], by: smoke}
  - subgroups: {exposure: smoke, by: [race, ui]}
  - robustness
  - likelihood_ratio
  - discrimination
  - calibration
  - validation
  - sparse_fit
  - linearity
  - collinearity
  - influence: {top: 5}
  - events_per_parameter
  - conditions
  - methods
