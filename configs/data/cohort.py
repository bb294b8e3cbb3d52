"""Write cohort.csv: a synthetic cohort, in which the risk of diabetes rises ever faster with body mass index."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

SIZE = 3000
random = np.random.default_rng(2024)

age = random.integers(35, 75, SIZE)
sex = random.choice(["Female", "Male"], SIZE)
smoking = random.choice(["Never", "Former", "Current"], SIZE, p=[0.5, 0.3, 0.2])
active = random.random(SIZE) < expit(1.5 - 0.03 * age)
bmi = np.exp(random.normal(3.15 + 0.002 * age - 0.06 * active + np.where(sex == "Male", 0.03, 0), 0.15)).round(1)
log_odds = -2.3 + 0.04 * (age - 55) + 0.08 * (bmi - 25) + 0.005 * (bmi - 25) ** 2 - 0.4 * active
log_odds += np.where(sex == "Male", 0.3, 0) + np.where(smoking == "Current", 0.4, 0)

cohort = pd.DataFrame({"age": age, "sex": sex, "smoking": smoking, "active": np.where(active, "Yes", "No"), "bmi": bmi})
cohort["prior_diabetes"] = (random.random(SIZE) < expit(log_odds - 1)).astype(int)
cohort["diabetes"] = (random.random(SIZE) < expit(log_odds)).astype(int)
for column, share in ("bmi", 0.02), ("smoking", 0.03):
    cohort[column] = cohort[column].mask(random.random(SIZE) < share)
cohort.to_csv(Path(__file__).with_suffix(".csv"), index=False)
