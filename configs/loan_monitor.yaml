# The second half of the monitoring example: score one month with the model that loan_fit.yaml saves.
# The loans are synthetic. data/loans.py made them: nothing changes until 2024-06, when brokers' loans go bad.
#   reportgen run loan_fit.yaml
#   for m in 01 02 03 04 05 06; do reportgen run loan_monitor.yaml --param month=2024-$m; done
title: Loan model monitoring, ${month} (synthetic data)
subtitle: Simulated loans, scored with the model fitted to those of 2023
params: {month: 2024-06}
data:
  path: data/loans.parquet
  where: ["month = ${month}"]
fitted: reports/loan_fit/models/main.json
segments: [channel]
checks:
  - {metric: discrimination.auc, min: 0.68}
  - {metric: calibration.observed_expected, min: 0.8, max: 1.25}
  - {metric: stability.psi, max: 0.1}
history: history/loans
period: ${month}
