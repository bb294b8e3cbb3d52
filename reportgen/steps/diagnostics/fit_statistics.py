import math

import numpy as np

from reportgen.document.blocks import Block, Table
from reportgen.document.numbers import count
from reportgen.model.fitted import Fitted
from reportgen.model.solver.estimate import Estimate
from reportgen.schema import Number
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.deviance import criteria_of, deviance_of


class FitStatisticsResult(Result):
    null_deviance: Number
    df_null: int
    deviance: Number
    df_residual: int
    log_likelihood: Number
    aic: Number
    bic: Number
    n_obs: int
    pseudo_r2: Number


class FitStatistics(Step[FitStatisticsResult]):
    """Deviances, log-likelihood, AIC, BIC and pseudo-R², as R's `glm` gives them on the same shape of data."""

    name = "fit_statistics"
    heading = "Fit statistics"
    result = FitStatisticsResult
    in_r = "`deviance`, `logLik`, `AIC`, `BIC`"
    in_sas = "Model Fit Statistics"

    def run(self, fit: Fitted) -> FitStatisticsResult:
        null, deviance = deviance_of(fit, _null_log_likelihood(fit)), deviance_of(fit, fit.estimate.log_likelihood)
        log_likelihood, aic, bic = criteria_of(fit)
        return FitStatisticsResult(
            null_deviance=null,
            df_null=fit.sample.observations - fit.formula.intercept,
            deviance=deviance,
            df_residual=fit.estimate.df_residual,
            log_likelihood=log_likelihood,
            aic=aic,
            bic=bic,
            n_obs=fit.sample.observations,
            pseudo_r2=1 - deviance / null if null > 1e-9 else math.nan,
        )

    def present(self, result: FitStatisticsResult, page: Page) -> list[Block]:
        info, statistic = page.info, page.numbers.statistic
        rows = [
            ["Null deviance", statistic(result.null_deviance), count(result.df_null)],
            ["Residual deviance", statistic(result.deviance), count(result.df_residual)],
            ["Log-likelihood", statistic(result.log_likelihood), ""],
            ["AIC", statistic(result.aic), ""],
            ["BIC", statistic(result.bic), ""],
            ["Pseudo-R²", statistic(result.pseudo_r2), ""],
        ]
        note = (
            "Pseudo-R² is 1 − deviance / null deviance. Like the deviance, AIC and BIC, it is not comparable between "
            "grouped data and one case a row: the same model scores higher on groups."
        )
        note += " A quasi-binomial model has no likelihood, and so no AIC or BIC." * (info.errors == "quasi")
        note += " The likelihood is the ordinary one, at Firth's estimates." * (info.method == "firth")
        shape = f"{count(result.n_obs)} {'groups' if info.grouped else 'cases, one a row'}"
        return [Table.of(f"Fit to {shape}.", ["", "Value", "df"], rows, note)]


def _null_log_likelihood(fit: Fitted) -> float:
    """With the offset and, if the model has one, an intercept."""
    offset = fit.estimate.whole.offset
    sample = fit.sample.pooled([])[0] if offset is None else fit.sample
    if fit.formula.intercept:
        ones = np.ones((1, len(sample)))
        return Estimate.of(ones, sample.events, sample.trials, fit.info.link, offset).log_likelihood
    eta = np.zeros(len(sample)) if offset is None else offset
    return float(fit.link.contributions(eta, sample.events, sample.trials).log_likelihood.sum())
