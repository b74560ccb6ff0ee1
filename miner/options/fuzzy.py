"""Options of the fuzzy-rough methods."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from miner.errors import InputError
from miner.options.base import Options, TableOptions, ValueOptions, flag, option
from miner.options.checks import require, require_within

ModelName = Literal["owa", "ic", "beta-precision", "fvprs", "vqrs"]
TNorm = Literal["lukasiewicz", "min", "product"]
Implicator = Literal["auto", "lukasiewicz", "kleene-dienes", "reichenbach", "godel", "goguen"]
Combination = Literal["mean", "lukasiewicz", "min", "product"]

NEIGHBOURS = 20
WEIGHTS = ("linear", "exponential", "inverse", "equal")


def numbers(given: Any) -> tuple[float, ...]:
    """The finite numbers in "1,2", in a sequence or alone. Empty if there is anything else."""
    parts = given if isinstance(given, Sequence) and not isinstance(given, str) else str(given).split(",")
    try:
        found = tuple(map(float, parts))
    except TypeError, ValueError:
        return ()
    return found if all(map(math.isfinite, found)) else ()


@dataclass(frozen=True, kw_only=True)
class RowOptions(ValueOptions):
    """Which columns tell rows apart. Nothing is cut into bins, so there is no `cuts` and no `beta`."""

    ignore: Sequence[str] = option("A column to leave out. Repeat it for more.", ())
    categorical: Sequence[str] = option(
        "A column to take as categories, whatever it looks like. Repeat it for more.", ()
    )
    target_bins: int | None = option(
        "Bin a continuous target into this many classes of about equal size.", None, minimum=2
    )
    seed: int = option("Seed for samples, noise and ties.", 0, minimum=0)

    def for_table(self, target: str) -> TableOptions:
        return TableOptions(
            target=target,
            ignore=self.ignore,
            categorical=self.categorical,
            target_bins=self.target_bins,
            **self.value_options(),
        )


@dataclass(frozen=True, kw_only=True)
class ModelOptions(RowOptions):
    """The similarity of rows, and the parameters of the five models."""

    similarity: Combination = option("How the columns' similarities combine: their mean, or a t-norm.", "mean")
    deviations: float | None = option(
        "Numbers this many standard deviations apart are not similar at all. By default, the column's range.", None
    )
    form: Literal["auto", "exact", "neighbours"] = option(
        "Compare each row with all rows, or with its nearest neighbours.", "auto"
    )
    neighbours: int = option("Number of nearest neighbours, and of OWA weights.", NEIGHBOURS, minimum=1)
    t_norm: Literal["lukasiewicz", "min", "product", "induced"] = option(
        "The conjunctor of the upper approximation: a t-norm, or the one that the implicator induces.", "lukasiewicz"
    )
    implicator: Implicator = option("The implicator of the lower approximation. auto: the t-norm's dual.", "auto")
    precision: float = option("beta-precision: from 0 to 1, where 1 drops no value.", 0.9)
    precision_t_norm: TNorm = option("beta-precision: the t-norm over the values that are kept.", "min")
    alpha: float = option("fvprs: memberships are held between alpha and 1 - alpha.", 0.1)
    lower_quantifier: str = option('vqrs: "most" rises from 0 to 1 between these two shares.', "0.2,1")
    upper_quantifier: str = option('vqrs: "some" rises from 0 to 1 between these two shares.', "0.1,0.6")
    weights: str = option(f"owa: {', '.join(WEIGHTS)}, or numbers such as 3,2,1, the extreme value's first.", "linear")
    upper_weights: str | None = option("owa: other weights for the upper approximation.", None)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, "deviations", 1e-3, 1e3)
        require_within(self, "precision", 0, 1)
        require_within(self, "alpha", 0, 1)
        require(self.alpha < 1, self, "alpha", "below 1")
        for name in ("lower_quantifier", "upper_quantifier"):
            ends = numbers(getattr(self, name))
            require(len(ends) == 2 and 0 <= ends[0] < ends[1] <= 1, self, name, "two rising shares, such as 0.2,1")
        for name in ("weights", "upper_weights")[: 1 + (self.upper_weights is not None)]:
            given = getattr(self, name)
            listed = numbers(given)
            is_valid = given in WEIGHTS or (sum(listed) > 0 and min(listed) >= 0)
            require(is_valid, self, name, f"{', '.join(WEIGHTS)}, or numbers of at least 0, such as 3,2,1")


@dataclass(frozen=True, kw_only=True)
class EveryRowOptions(Options):
    """Of a method that searches for the neighbours of every row, which is slow on a tall table."""

    max_rows: int = option("Refuse a table with more rows, as each million takes about a minute.", 1_000_000, minimum=1)

    def check_rows(self, n_rows: int) -> None:
        if n_rows > self.max_rows:
            raise InputError(
                f"The table has {n_rows:,} rows, and finding the neighbours of each takes about a minute for every "
                f"million. Take at most {self.max_rows:,}, as with --where, or pass --max-rows {n_rows} and wait."
            )


@dataclass(frozen=True, kw_only=True)
class _Approximated(Options):
    target: str | None = option("The decision column. Each of its classes is approximated.", None)
    membership: str | None = option(
        "A fuzzy target instead: a column or SQL expression with values from 0 to 1.", None, sql=True
    )
    model: ModelName = option("The fuzzy-rough model.", "owa")
    relation: str | None = option(
        "Your own relation: a table or file of three columns, the keys of rows y and x, and R(y, x).", None
    )
    key: str | None = option("The column that names the rows in --relation.", None)


_READ_BY = {
    "t_norm": ("owa", "ic", "beta-precision", "fvprs"),
    "implicator": ("owa", "ic", "beta-precision", "fvprs"),
    **dict.fromkeys(("precision", "precision_t_norm"), ("beta-precision",)),
    "alpha": ("fvprs",),
    **dict.fromkeys(("lower_quantifier", "upper_quantifier"), ("vqrs",)),
    **dict.fromkeys(("weights", "upper_weights"), ("owa",)),
}


@dataclass(frozen=True, kw_only=True)
class FuzzyOptions(EveryRowOptions, ModelOptions, _Approximated):
    """Options of the lower and upper approximations. In Python, `relation` is a frame of pairs or a square matrix."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.target is None) == (self.membership is None):
            raise InputError("Give either --target, a column of classes, or --membership, a fuzzy set.")
        if self.target_bins and self.target is None:
            raise InputError("--target-bins makes classes of a --target. Leave it out with --membership.")
        if self.key is not None and self.relation is None:
            raise InputError("--key names the rows in a --relation. Give that too, or leave --key out.")
        for name in ("similarity", "deviations"):
            if self.relation is not None and getattr(self, name) != getattr(FuzzyOptions, name):
                raise InputError(f"--relation takes the place of the columns' similarity. Leave out {flag(name)}.")
        for name, models in _READ_BY.items():
            if self.model not in models and getattr(self, name) != getattr(FuzzyOptions, name):
                raise InputError(f"The model {self.model} has no {flag(name)}. Add --model {models[0]}.")
        if self.neighbours != NEIGHBOURS and numbers(self.weights) and numbers(self.upper_weights or self.weights):
            raise InputError("Listed --weights say how many neighbours count. Leave out --neighbours.")


@dataclass(frozen=True, kw_only=True)
class _Classified(Options):
    target: str = option("The decision column.")


@dataclass(frozen=True, kw_only=True)
class AuditOptions(EveryRowOptions, RowOptions, _Classified):
    """Options of the search for wrong labels."""

    neighbours: int = option(
        "Nearest rows that speak for a row's class, and as many against it.", NEIGHBOURS, minimum=1
    )
    all_columns: bool = option("Compare rows on all columns, even where a fuzzy reduct does clearly better.", False)
    top: int = option("Number of rows to show. All are stored.", 20, minimum=0)


@dataclass(frozen=True, kw_only=True)
class StabilityOptions(ModelOptions, _Classified):
    """Options of the comparison of the models under noise."""

    levels: str = option("The noise levels, each above 0 and at most 1.", "0.05,0.1,0.2")
    repeats: int = option("Noisy copies of the table for each kind and level of noise.", 3, minimum=1)
    sample: int | None = option("Most rows to compare on: 2,000, or fewer of a wide table.", None, minimum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        levels = numbers(self.levels)
        require(bool(levels) and 0 < min(levels) <= max(levels) <= 1, self, "levels", "shares, such as 0.05,0.1")
        require(self.repeats * len(levels) <= 1000, self, "repeats", "at most 1,000 over all levels")


@dataclass(frozen=True, kw_only=True)
class FuzzyMineOptions(TableOptions):
    """The fuzzy-rough options of `mine`."""

    skip_suspects: bool = option("Search without the rows whose labels `audit` finds most likely wrong.", False)
    centres: int = option("--method fuzzy: Kohonen centres for each ordered column.", 5, minimum=2)
    lambda_cut: Sequence[str] = option(
        "--method fuzzy: the similarity that relates values, 0.8 by default. Write age=0.7 for one column.", ()
    )
    partition: Literal["cuts", "paper"] = option(
        "--method fuzzy: cut between the centres, or take the paper's connected components.", "cuts"
    )
    widen: bool = option("--method fuzzy: stretch a rule's intervals over further rows of its class.", True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if getattr(self, "method", None) != "fuzzy":
            for name in {"centres", "lambda_cut", "partition", "widen"} & set(self.chosen()):
                raise InputError(f"{flag(name)} belongs to --method fuzzy. Add that, or leave it out.")
        elif "discretiser" in self.chosen():
            raise InputError("--method fuzzy makes cuts of its own. Leave out --discretiser.")
        require(self.centres <= 100, self, "centres", "at most 100")
        self.lambdas()

    def lambdas(self) -> dict[str | None, float]:
        """Lambda by column, and under None for all others."""
        found: dict[str | None, float] = {None: 0.8}
        least = 0.5 if self.partition == "cuts" else 0
        for given in self.lambda_cut:
            name, _, text = str(given).rpartition("=")
            if len(value := numbers(text)) != 1 or not least < value[0] <= 1:
                raise InputError(
                    f"--lambda-cut must be above {least} and at most 1, as in 0.8 or age=0.7, not {given}."
                )
            found[name or None] = value[0]
        return found


@dataclass(frozen=True, kw_only=True)
class FuzzyReductOptions(TableOptions):
    """The options of `reducts --kind fuzzy`."""

    neighbours: int = option("--kind fuzzy: the nearest rows that each row is judged by.", 15, minimum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen = set(self.chosen())
        if getattr(self, "kind", None) != "fuzzy":
            if "neighbours" in chosen:
                raise InputError("--neighbours belongs to --kind fuzzy. Add that, or leave it out.")
        elif unused := chosen & {"beta", "cuts", "discretiser"}:
            raise InputError(f"--kind fuzzy needs no bins and no beta. Leave out {flag(min(unused))}.")
