"""The works that a methods paragraph may cite."""

AGRESTI = "Agresti A (2013). Categorical Data Analysis, 3rd edition. Wiley."
ALTMAN = "Altman DG (1998). Confidence intervals for the number needed to treat. BMJ 317, 1309–1312."
COX = "Cox DR (1958). Two further applications of a model for binary regression. Biometrika 45, 562–565."
DELONG = (
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 44, 837–845."
)
FIELLER = (
    "Fieller EC (1954). Some problems in interval estimation. Journal of the Royal Statistical Society B 16, 175–185."
)
FOX = (
    "Fox J, Monette G (1992). Generalized collinearity diagnostics. "
    "Journal of the American Statistical Association 87, 178–183."
)
HARRELL = "Harrell FE (2015). Regression Modeling Strategies, 2nd edition. Springer."
HOSMER = "Hosmer DW, Lemeshow S, Sturdivant RX (2013). Applied Logistic Regression, 3rd edition. Wiley."
OSIUS = (
    "Osius G, Rojek D (1992). Normal goodness-of-fit tests for multinomial models with large degrees of freedom. "
    "Journal of the American Statistical Association 87, 1145–1152."
)
PREGIBON = "Pregibon D (1981). Logistic regression diagnostics. Annals of Statistics 9, 705–724."
STUKEL = "Stukel TA (1988). Generalized logistic models. Journal of the American Statistical Association 83, 426–431."
VANDERWEELE = (
    "VanderWeele TJ, Ding P (2017). Sensitivity analysis in observational research: introducing the E-value. "
    "Annals of Internal Medicine 167, 268–274."
)
VICKERS = (
    "Vickers AJ, Elkin EB (2006). Decision curve analysis: a novel method for evaluating prediction models. "
    "Medical Decision Making 26, 565–574."
)
