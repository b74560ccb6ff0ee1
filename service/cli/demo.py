"""Synthetic tables whose true rules are known. No row describes a real person."""

import csv
import io
import random
from pathlib import Path
from typing import Any

from miner.errors import InputError

FILE_NAME = "synthetic_loans.csv"
TARGET = "outcome"
_ROWS = 5000
_FLIPPED = 0.04
# A rare outcome for the tutorial, and the rows that come later, with a planted drift.
CUSTOMERS = "churn_demo.csv"
LATER_CUSTOMERS = "churn_demo_later.csv"
_CUSTOMERS = 10_000
_LATER_CUSTOMERS = 10_000


def _applicant(number: int, rng: random.Random) -> dict[str, Any]:
    score = min(850, max(300, round(rng.gauss(680, 70))))
    debt_ratio = round(rng.betavariate(2.5, 5.5), 2)
    income = int(round(rng.lognormvariate(10.8, 0.45), -2))
    employment = rng.choices(("salaried", "self-employed", "retired", "unemployed"), (60, 20, 10, 10))[0]
    housing = rng.choice(("rent", "own", "mortgage"))
    defaults = (
        score < 600 or (debt_ratio >= 0.45 and income < 50_000) or (employment, housing) == ("unemployed", "rent")
    )
    return {
        "applicant_id": f"A{number:05}",
        "age": rng.randint(21, 75),
        "income": income,
        "credit_score": score,
        "debt_ratio": debt_ratio,
        "employment": employment,
        "housing": housing,
        "purpose": rng.choice(("car", "home", "education", "business")),
        "savings": "" if rng.random() < 0.1 else round(rng.expovariate(1 / 8000)),
        TARGET: "default" if defaults != (rng.random() < _FLIPPED) else "repaid",
    }


def _customer(number: int, rng: random.Random) -> dict[str, Any]:
    """Among the later customers, calls to support no longer matter, and high fees drive them away."""
    months, hours, fee = rng.randint(1, 48), rng.randint(0, 20), rng.randint(20, 109)
    contract = rng.choice(("monthly", "yearly"))
    calls = rng.choices(range(7), (35, 25, 18, 12, 5, 3, 2))[0]
    late_payments = rng.choices(range(4), (70, 17, 8, 5))[0]
    if contract == "monthly" and (calls >= 4 if number <= _CUSTOMERS else fee >= 100):
        risk = 0.4
    elif months < 12 and hours < 4:
        risk = 0.22
    else:
        risk = 0.09 if late_payments >= 2 else 0.02
    return {
        "customer_id": f"C{number:05}",
        "region": rng.choice(("north", "south", "east", "west")),
        "contract": contract,
        "months": months,
        "fee": fee,
        "weekly_hours": hours,
        "support_calls": calls,
        "late_payments": late_payments,
        "churned": "yes" if rng.random() < risk else "no",
    }


def write_loans(path: Path) -> None:
    rng = random.Random(0)
    _write(path, [_applicant(number, rng) for number in range(1, _ROWS + 1)])


def write_customers() -> None:
    rng = random.Random(0)
    customers = [_customer(number, rng) for number in range(1, _CUSTOMERS + _LATER_CUSTOMERS + 1)]
    _write(Path(CUSTOMERS), customers[:_CUSTOMERS])
    _write(Path(LATER_CUSTOMERS), customers[_CUSTOMERS:])


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    """The rows are the same every time. A file that holds anything else is left alone."""
    stream = io.StringIO()
    writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    content = stream.getvalue().encode()
    if not path.exists():
        path.write_bytes(content)
    elif path.read_bytes() != content:
        raise InputError(f"{path} exists and is not the demo's table. Move it, or run the demo in another folder.")
