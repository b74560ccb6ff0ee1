"""Options that choose a discretiser and a rule method, and that put costs on mistakes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from miner.errors import InputError
from miner.options.base import TableOptions, flag, option
from miner.options.checks import positive, require_within, sole
from miner.values import to_text

CLASSIC = ("minimal", "cover", "lem2")
MissingAs = Literal["value", "any", "lost"]
MISSING_AS = "What a missing value is. value: one more value. any: it may be any value. lost: it matches none."
CONSISTENCY = (
    "Dominance: the share of the rows outside a union of classes that a cone or rule may take in, from 0 to 1."
)
_METHODS_OF = {
    **dict.fromkeys(("preset", "flag", "min_precision"), ("default",)),
    "monotone": ("default", "dominance"),
    "consistency": ("dominance",),
    "missing_as": CLASSIC,
    "rule_kind": CLASSIC,
    "nominal": CLASSIC,
    "budget": ("minimal", "cover"),
    **dict.fromkeys(("criterion", "merge_criterion", "bandwidth"), ("boxes",)),
    **dict.fromkeys(("cost", "balance", "defer"), ("default", "boxes")),
}


@dataclass(frozen=True, kw_only=True)
class CutOptions(TableOptions):
    """How ordered columns are cut into bins."""

    discretiser: Literal["density", "quantile", "mdl"] = option(
        "How ordered columns are cut. density: by class densities. quantile: into bins of equal size. "
        "mdl: by Fayyad and Irani's entropy rule.",
        "density",
    )
    bins: int = option("The number of bins of the quantile discretiser, up to 1,000.", 8, minimum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bins != CutOptions.bins and self.discretiser != "quantile":
            raise InputError("--bins needs --discretiser quantile.")
        if getattr(self, "nominal", False) and self.discretiser != CutOptions.discretiser:
            raise InputError("--nominal cuts no column. Leave out --discretiser.")
        if self.bins > 1000:
            raise InputError(f"--bins is {self.bins:,}, and the limit is 1,000.")
        if self.beta and (reading := getattr(self, "missing_as", "value")) != "value":
            raise InputError(f"--missing-as {reading} admits no error. Leave out --beta, or take missing as a value.")

    def refuse_for_dominance(self) -> None:
        """Refuse the options that are about blocks."""
        reasons = {
            "beta": "--consistency sets the error that it admits",
            "nominal": "it needs the order of the values",
            "discretiser": "it compares the values themselves, or the ranges of --cuts",
            "missing_as": "it takes a missing value as lost",
            **dict.fromkeys(("decision", "condition"), "it approximates every union of the classes of --target"),
        }
        for name in sorted(reasons.keys() & self.chosen().keys()):
            raise InputError(f"{flag(name)} does not apply to dominance: {reasons[name]}.")


@dataclass(frozen=True, kw_only=True)
class MethodOptions(CutOptions):
    """How rules are found."""

    method: Literal["default", "minimal", "cover", "lem2", "boxes", "fuzzy", "dominance"] = option(
        "How rules are found. default: few that beat chance. minimal: all minimal rules. cover: a minimal cover of "
        "those. lem2: LEM2. boxes: disjoint boxes. fuzzy: rough-fuzzy interval rules. dominance: VC-DomLEM's rules "
        "for ordered columns and classes.",
        "default",
    )
    cost: Mapping[str, Any] = option(
        "What missing a row of a class costs, as in yes=20. Repeat it for more classes; the others cost 1.",
        default_factory=dict,
        after_reducts=True,
    )
    balance: bool = option("Set the costs so that every class counts equally.", False, after_reducts=True)
    defer: float | None = option(
        "What leaving a row without a prediction costs. Rows are deferred where that is cheaper than deciding.",
        None,
        after_reducts=True,
    )
    rule_kind: Literal["certain", "possible", "both"] = option(
        "Which classic rules are wanted. With --beta there are only certain ones.", "both", after_reducts=True
    )
    nominal: bool = option("Take every column as categories, in a classic rule set.", False)
    missing_as: MissingAs = option(MISSING_AS, "value", after_reducts=True)
    consistency: float = option(CONSISTENCY, 0.0, after_reducts=True)
    budget: int = option(
        "The limit on candidates for minimal rules. If there are more, the result says that it is partial.",
        5_000_000,
        minimum=1,
        after_reducts=True,
    )
    criterion: Literal["evidence", "q", "c"] = option(
        "What boxes maximise. q and c are Lenarcik and Piasta's, for small tables of numbers.",
        "evidence",
        after_reducts=True,
    )
    merge_criterion: Literal["same", "evidence", "q", "c"] = option(
        "What the merging of boxes maximises.", "same", after_reducts=True
    )
    bandwidth: float | None = option(
        "The kernels' width for q and c. Without it, each class and column gets its own.", None, after_reducts=True
    )

    @property
    def criteria(self) -> tuple[str, str]:
        """Of the two stages of boxes."""
        return self.criterion, self.criterion if self.merge_criterion == "same" else self.merge_criterion

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.cost or {}, Mapping):
            raise InputError(f"--cost takes classes with their costs, as in {{'yes': 20}}, not {self.cost!r}.")
        costs = {
            to_text(name): positive(sole(given), f"--cost of {name!r}") for name, given in (self.cost or {}).items()
        }
        object.__setattr__(self, "cost", costs)
        for name in ("defer", "bandwidth"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(getattr(self, name), flag(name)))
        for name, value in self.chosen().items():
            # Every other method gives a list in which the first match decides.
            if self.method not in (methods := _METHODS_OF.get(name, (self.method,))) and value != "short":
                raise InputError(
                    f"{flag(name)} does not apply to --method {self.method}, only to {', '.join(methods)}."
                )
        require_within(self, "consistency", 0, 1)
        if self.method == "dominance":
            self.refuse_for_dominance()
        if self.cost and self.balance:
            raise InputError("--cost and --balance each set the costs of mistakes. Give one of them.")
        if self.rule_kind == "possible" and self.beta is not None:
            raise InputError("Possible rules keep to no accuracy. Leave out --beta, or ask for certain rules.")
        if self.bandwidth and set(self.criteria) == {"evidence"}:
            raise InputError("--bandwidth needs --criterion q or c, as evidence uses no kernels.")


@dataclass(frozen=True, kw_only=True)
class FoldOptions(TableOptions):
    """How rows are left out."""

    folds: int = option("Number of folds.", 5, minimum=2)
    leave_one_out: bool = option("Make every row a fold of its own, in a table of up to 2,000 rows.", False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.leave_one_out and self.folds != FoldOptions.folds:
            raise InputError("--leave-one-out and --folds each set the folds. Give one of them.")
