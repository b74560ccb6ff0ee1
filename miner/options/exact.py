"""Options of the exact rough-set methods and of the logic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from miner.errors import InputError
from miner.options.base import flag, option
from miner.options.checks import require_within
from miner.options.classic import CONSISTENCY, MISSING_AS, CutOptions, MissingAs
from miner.options.rules import RuleOptions

_BETA = "Admissible error, from 0 to below 0.5: a block with at least 1 - beta of its rows in a class is labelled so."
_BUDGET = "The limit on the steps of a search. If it needs more, the result says that it is partial."


@dataclass(frozen=True, kw_only=True)
class BlockOptions(CutOptions):
    """How rows are put into blocks."""

    beta: float | None = option(_BETA, None, after_reducts=True)
    nominal: bool = option("Take every column as categories.", False)


@dataclass(frozen=True, kw_only=True)
class RelationOptions(BlockOptions):
    """How rows are related where they form no blocks."""

    missing_as: MissingAs = option(MISSING_AS, "value")
    monotone: Mapping[str, Any] = option(
        "Dominance: a column of which less is better, as in debt=down. Repeat it for more.", default_factory=dict
    )

    def settle_dominance(self, is_asked: bool, by: str) -> None:
        object.__setattr__(self, "monotone", RuleOptions(target=self.target, monotone=self.monotone).monotone)
        if is_asked:
            return self.refuse_for_dominance()
        for name in sorted({"monotone", "consistency"}.intersection(self.chosen())):
            raise InputError(f"{flag(name)} needs {by}.")


@dataclass(frozen=True, kw_only=True)
class KindOptions(RelationOptions):
    """Which reducts are wanted."""

    kind: Literal["approximate", "pawlak", "ziarko", "distribution", "fuzzy", "dominance"] = option(
        "What a reduct preserves. approximate: all that beats chance. pawlak: the positive region. ziarko: gamma at "
        "beta. distribution: every row's label at beta. fuzzy: fuzzy-rough dependency. dominance: the quality of the "
        "unions of ordered classes.",
        "approximate",
    )
    all: bool = option("Find all reducts of an exact kind.", False)
    shortest: bool = option("Find a shortest reduct of an exact kind, or with --all every such one.", False)
    upper: bool = option("Make distribution reducts preserve the upper approximations instead.", False)
    budget: int = option(_BUDGET, 1_000_000, minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle_dominance(self.kind == "dominance", "--kind dominance")
        if self.upper and self.kind != "distribution":
            raise InputError("--upper needs --kind distribution.")
        if self.kind == "pawlak" and self.beta:
            raise InputError("Pawlak's reducts admit no error. With --beta, use --kind distribution or ziarko.")
        if self.kind in ("approximate", "fuzzy"):
            for name in sorted({"all", "shortest", "budget", "missing_as"}.intersection(self.chosen())):
                raise InputError(f"{flag(name)} needs --kind pawlak, ziarko or distribution.")


@dataclass(frozen=True, kw_only=True)
class BireductOptions(BlockOptions):
    """Options of an ensemble of decision bireducts."""

    beta: float | None = option("Does not apply: use --epsilon.", None, after_reducts=True)
    ensemble: int = option("How many bireducts to draw, up to 1,000.", 100, minimum=1)
    epsilon: float | None = option(
        "Largest share of rows that a bireduct may leave out. Without it, attributes are taken while they beat chance.",
        None,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, "epsilon", 0, 1)
        if self.ensemble > 1000:
            raise InputError(f"--ensemble is {self.ensemble:,}, and the limit is 1,000.")
        if self.beta is not None:
            raise InputError("Bireducts have no beta. --epsilon bounds the share of rows that they leave out.")


@dataclass(frozen=True, kw_only=True)
class SetOptions(BlockOptions):
    """A set of rows, and the attributes through which it is seen."""

    target: str | None = option("The decision column.", None)  # type: ignore[assignment]
    decision: str | None = option("The class of the target whose rows are the set.", None)
    condition: str | None = option('A SQL condition whose rows are the set, as in "age > 40".', None, sql=True)
    attribute: Sequence[str] = option("An attribute that forms blocks. Repeat it for more. All by default.", ())

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decision is not None and self.condition is not None:
            raise InputError("--decision and --condition each name a set of rows. Give one of them.")
        for name in ("decision", "target_bins"):
            if getattr(self, name) is not None and self.target is None:
                raise InputError(f"{flag(name)} needs --target, the column of classes.")
        if self.target_bins and self.condition is not None:
            raise InputError("--target-bins does not apply to the set that --condition names. Give one of them.")
        for name in self.attribute:
            if name in self.ignore:
                raise InputError(f"--attribute and --ignore both name {name!r}. Leave it out of one.")
            if name == self.target:
                raise InputError(f"--attribute names the target {name!r}. Leave it out of --attribute.")


@dataclass(frozen=True, kw_only=True)
class ApproximateOptions(SetOptions, RelationOptions):
    """Options of lower and upper approximations."""

    dominance: bool = option("Approximate the unions of ordered classes by dominance among ordered columns.", False)
    consistency: float = option(CONSISTENCY, 0.0)
    budget: int = option(
        "The limit on the steps of the search for the core above beta 0. If it needs more, the core is unknown.",
        50_000,
        minimum=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle_dominance(self.dominance, "--dominance")
        require_within(self, "consistency", 0, 1)
        if self.target is None and self.condition is None:
            raise InputError(
                "Say what to approximate: the classes of a column with --target, or a set with --condition."
            )


@dataclass(frozen=True, kw_only=True)
class CheckOptions(SetOptions):
    """Options of operator rough logic."""

    beta: float | None = option("Admissible error of the approximations that give theta, from 0 to below 0.5.", None)
    formula: Sequence[str] = option('A formula to grade, as in "age < 30 -> risk = high". Repeat it for more.', ())
    prove: str | None = option("A formula to prove from the run's rules and the other formulas.", None)
    theta: float | None = option("The truth that a formula must reach, from 0.5 to 1. The set's own by default.", None)
    max_consequences: int = option("How many consequences to list at most.", 100, minimum=0)
    budget: int = option(_BUDGET, 200_000, minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, "theta", 0.5, 1)
