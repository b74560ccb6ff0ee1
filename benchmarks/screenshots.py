"""Takes the pictures of the workbench in the docs, on a synthetic table: `python -m benchmarks.screenshots`."""

import numpy as np
import polars as pl


def customers(n_rows: int, seed: int = 0) -> pl.DataFrame:
    """Subscribers, of whom about a fifth leave. No row describes a real person."""
    rng = np.random.default_rng(seed)
    contract = rng.choice(["monthly", "one year", "two years"], n_rows, p=[0.55, 0.25, 0.2])
    tenure = np.ceil(rng.gamma(1.2, 18, n_rows)).clip(1, 72).astype(int)
    fee, calls = rng.uniform(20, 110, n_rows).round(2), rng.poisson(1.6, n_rows)
    payment = rng.choice(["card", "direct debit", "invoice"], n_rows)
    of_monthly = 1.1 + 2.4 * (tenure < 7) + 1.3 * (fee >= 80) + 0.7 * (payment == "invoice")
    log_odds = -3.3 + 1.9 * (calls >= 4) + (contract == "monthly") * of_monthly
    columns = {
        "customer": [f"{seed}-{row}" for row in range(n_rows)],
        "contract": contract,
        "tenure_months": tenure,
        "monthly_fee": fee,
        "support_calls": calls,
        "payment": payment,
        "region": rng.choice(["north", "south", "east", "west"], n_rows),
        "churn": np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no"),
    }
    return pl.DataFrame(columns)
