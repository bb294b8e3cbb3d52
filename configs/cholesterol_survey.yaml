# A complex survey: weights, strata and clusters, from NHANES 2009–2010.
title: High cholesterol in the United States
data:
  path: data/nhanes.csv
  where: [age <> '00-19']   # adults are a subpopulation: the whole design still counts
formula: high_cholesterol ~ age + sex + race
survey: {weights: weight, strata: stratum, cluster: psu}
study: {design: cross_sectional, unit: participant}
variables:
  high_cholesterol: {label: high cholesterol}
  age: {label: age group}
  sex: {label: sex}
  race:
    label: race and ethnicity
    levels: {1: Hispanic, 2: Non-Hispanic white, 3: Non-Hispanic black, 4: Other}
    reference: Non-Hispanic white
steps: [default, adjusted_risks: {variables: sex}, methods]
