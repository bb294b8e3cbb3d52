"""Write loans.parquet: synthetic loans, with no real borrower behind any row.

The loans of 2023 are for fitting. In each month of 2024 the same law holds, until June, when the odds of default
among brokers' loans more than double and nothing that the model sees has changed.
"""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

CHANNELS = ["branch", "broker", "online"]


def loans(random: np.random.Generator, month: str, size: int, broker_odds: float = 1) -> pd.DataFrame:
    channel = random.choice(CHANNELS, size, p=[0.4, 0.3, 0.3])
    score = random.normal(np.where(channel == "branch", 700, 680), 55).clip(450, 850).round()
    debt = (100 * random.beta(4, 8, size)).round()
    purpose = random.choice(["car", "consolidation", "home"], size, p=[0.35, 0.4, 0.25])
    log_odds = -2.7 - 0.015 * (score - 690) + 0.03 * (debt - 33) + 0.45 * (purpose == "consolidation")
    odds = np.exp(log_odds) * np.where(channel == "broker", broker_odds, 1)
    return pd.DataFrame(
        {
            "month": month,
            "channel": channel,
            "credit_score": score.astype(int),
            "debt_to_income": debt.astype(int),
            "purpose": purpose,
            "defaulted": (random.random(size) < odds / (1 + odds)).astype(int),
        }
    )


def main() -> None:
    random = np.random.default_rng(2024)
    months = [loans(random, f"2023-{month:02}", 1500) for month in range(1, 13)]
    months += [loans(random, f"2024-{month:02}", 9000, 2.4 if month == 6 else 1) for month in range(1, 7)]
    duckdb.from_df(pd.concat(months)).write_parquet(str(Path(__file__).with_name("loans.parquet")), compression="zstd")


if __name__ == "__main__":
    main()
