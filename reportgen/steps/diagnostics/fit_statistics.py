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
    mcfadden_r2: Number = math.nan  # these three are of the cases, however they are grouped
    nagelkerke_r2: Number = math.nan
    tjur_r2: Number = math.nan


class FitStatistics(Step[FitStatisticsResult]):
    """Deviances, log-likelihood, AIC and BIC, as R's `glm` gives them on the same shape of data; and McFadden's,
    Nagelkerke's and Tjur's R², which are those of one outcome a row."""

    name = "fit_statistics"
    heading = "Fit statistics"
    result = FitStatisticsResult
    supporting = True
    requires = {can.FITTED, can.LIKELIHOOD}
    in_r = "`deviance`, `logLik`, `AIC`, `BIC`, `DescTools::PseudoR2`"
    in_sas = "Model Fit Statistics, `MODEL / RSQUARE GOF`"

    def run(self, fit: Fitted) -> FitStatisticsResult:
        results = fit.results
        null, deviance = results.null_deviance, results.deviance
        gain, cases = (null - deviance) / 2, fit.sample.cases
        null_of_cases = fit.log_likelihood - gain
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
            mcfadden_r2=-gain / null_of_cases,
            nagelkerke_r2=math.expm1(-2 * gain / cases) / math.expm1(2 * null_of_cases / cases),
            tjur_r2=_tjur(fit) if fit.can(can.PREDICTS) else math.nan,
        )

    def present(self, result: FitStatisticsResult, page: Page) -> list[Block]:
        info, statistic = page.info, page.numbers.statistic
        rows = [
            ["Null deviance", statistic(result.null_deviance), count(result.df_null)],
            ["Residual deviance", statistic(result.deviance), count(result.df_residual)],
            ["Log-likelihood", statistic(result.log_likelihood), ""],
            ["AIC", statistic(result.aic), ""],
            ["BIC", statistic(result.bic), ""],
        ]
        shares = {"McFadden's R²": result.mcfadden_r2, "Nagelkerke's R²": result.nagelkerke_r2}
        notes = ["McFadden's and Nagelkerke's R² compare the likelihood with that of the null model."]
        if not math.isnan(result.tjur_r2):
            shares["Tjur's R²"] = result.tjur_r2
            notes.append("Tjur's is the mean fitted probability of the events, less that of the non-events.")
        if math.isnan(result.mcfadden_r2):  # stored by an earlier version
            shares, notes = {}, []
        if info.grouped or not shares:
            shares["Pseudo-R²"] = result.pseudo_r2
            notes.append(
                "Pseudo-R² is 1 − deviance / null deviance. Like the deviance, AIC and BIC, it is not comparable "
                "between grouped data and one outcome a row: the same model scores higher on groups."
            )
        rows += [[name, statistic(share), ""] for name, share in shares.items()]
        note = " ".join([*notes, info.notes.likelihood]).strip()
        shape = f"{count(result.n_obs)} {'groups' if info.grouped else f'{info.unit.many}, one a row'}"
        return [Table.of(f"Fit to {shape}.", ["", "Value", "df"], rows, note)]


def _tjur(fit: Fitted) -> float:
    """Tjur (2009), The American Statistician 63, 366–372."""
    events, others = fit.sample.outcome_counts
    in_events, in_all = fit.probability @ fit.sample.events, fit.probability @ fit.sample.trials
    return float(in_events / events - (in_all - in_events) / others)
