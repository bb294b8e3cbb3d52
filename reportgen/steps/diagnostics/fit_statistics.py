import math

from reportgen.document.blocks import Block, Table
from reportgen.document.numbers import count
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.schema import Number
from reportgen.steps.base import Page, Result, Step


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
    supporting = True
    requires = {can.FITTED, can.LIKELIHOOD}
    in_r = "`deviance`, `logLik`, `AIC`, `BIC`"
    in_sas = "Model Fit Statistics"

    def run(self, fit: Fitted) -> FitStatisticsResult:
        results = fit.results
        null, deviance = results.null_deviance, results.deviance
        return FitStatisticsResult(
            null_deviance=null,
            df_null=fit.df_residual + fit.df_model,
            deviance=deviance,
            df_residual=fit.df_residual,
            log_likelihood=results.llf,
            aic=results.aic,
            bic=results.bic,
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
            "grouped data and one outcome a row: the same model scores higher on groups."
        )
        note = f"{note} {info.notes.likelihood}".strip()
        shape = f"{count(result.n_obs)} {'groups' if info.grouped else f'{info.unit.many}, one a row'}"
        return [Table.of(f"Fit to {shape}.", ["", "Value", "df"], rows, note)]
