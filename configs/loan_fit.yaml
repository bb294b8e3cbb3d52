# The first half of the monitoring example: fit a default model, and save it for loan_monitor.yaml.
# The loans are synthetic. data/loans.py made them, and says what is true of them.
#   reportgen run loan_fit.yaml
title: Loan default model (synthetic data)
subtitle: Fitted to simulated loans made in 2023
data:
  path: data/loans.parquet
  where: ["month LIKE '2023-%'"]
study: {unit: loan}
variables:
  defaulted: {label: default}
  credit_score: {label: credit score, unit: point, per: 20}
  debt_to_income: {label: debt to income, unit: percentage point, per: 10}
  purpose: {label: purpose}
formula: defaulted ~ credit_score + debt_to_income + purpose
segments: [channel]    # saves each channel's own baseline with the model
steps: [coefficients, discrimination, hosmer_lemeshow, linearity]
