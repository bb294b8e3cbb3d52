title: Satisfaction with housing in Copenhagen
subtitle: An ordinal outcome, from Madsen's survey of 1,681 householders
data: data/housing.csv
formula: Sat ~ Infl + Type + Cont
weights: Freq
family: ordinal
study: {design: cross_sectional, unit: householder}
variables:
  Sat: {label: satisfaction, order: [Low, Medium, High]}
  Infl: {label: influence on management, order: [Low, Medium, High]}
  Type: {label: type of housing, reference: Tower}
  Cont: {label: contact with neighbours, order: [Low, High]}
steps: [default, adjusted_risks, methods]
