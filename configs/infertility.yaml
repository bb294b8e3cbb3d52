# A matched case-control study: Trichopoulos and others (1976), from R's datasets package.
title: Abortions and secondary infertility
subtitle: 83 women with secondary infertility, matched to controls on age, parity and education
data: data/infert.csv
study: {design: case_control, unit: woman}
variables:
  case: {label: secondary infertility}
  induced: {label: prior induced abortions, levels: {0: none, 1: one, 2: two or more}, order: [0, 1, 2]}
  spontaneous: {label: prior miscarriages, levels: {0: none, 1: one, 2: two or more}, order: [0, 1, 2]}
formula: case ~ induced + spontaneous + strata(stratum)
conditions:
  independence: Each woman is in one set only.
