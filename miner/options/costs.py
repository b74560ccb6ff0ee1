"""Options of least-cost approximation sets."""

from dataclasses import dataclass
from math import isfinite

from miner.errors import InputError
from miner.options.base import flag, option
from miner.options.checks import positive, require_within
from miner.options.exact import SetOptions


@dataclass(frozen=True, kw_only=True)
class CostOptions(SetOptions):
    """A crisp or fuzzy set of rows, and what it costs to misplace a row."""

    beta: float | None = option("Does not apply: use --accept and --reject.", None)
    membership: str | None = option(
        'A column or SQL expression with each row\'s membership of a fuzzy set, from 0 to 1, as in "score / 10".',
        None,
        sql=True,
    )
    inclusion_cost: float = option("What including a row that is not in the set costs.", 1.0)
    exclusion_cost: float = option("What excluding a row of the set costs.", 1.0)
    accept: float = option("The mean membership from which a block is in the positive region.", 1.0)
    reject: float = option("The mean membership up to which a block is in the negative region.", 0.0)
    defer: float | None = option("What deferring a row costs. It sets --accept and --reject.", None)
    losses: str | None = option(
        "Yao's six costs, in place of all the others: of accepting, deferring and rejecting a member, and then any "
        "other row, as in 0,2,6,8,1,0.",
        None,
    )

    @property
    def loss_table(self) -> tuple[float, ...] | None:
        """PP, BP, NP, PN, BN and NN, if deferring has a price."""
        if self.losses is not None:
            return tuple(map(float, self.losses.split(",")))
        return None if self.defer is None else (0, self.defer, self.exclusion_cost, self.inclusion_cost, self.defer, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen = self.chosen()
        if len(chosen.keys() & {"decision", "condition", "membership"}) != 1:
            raise InputError("Name one set: a class with --target and --decision, or a --condition, or a --membership.")
        if self.beta is not None:
            raise InputError("Costs have no --beta. --accept and --reject bound the regions.")
        if self.membership is not None and self.target_bins:
            raise InputError("--target-bins does not apply to the set that --membership names. Give one of them.")
        for name in chosen.keys() & {"inclusion_cost", "exclusion_cost", "defer"}:
            object.__setattr__(self, name, positive(chosen[name], flag(name)))
        for name in ("accept", "reject"):
            require_within(self, name, 0, 1)
        overruled = {
            "defer": ("accept", "reject"),
            "losses": ("accept", "reject", "defer", "inclusion_cost", "exclusion_cost"),
        }
        for name in overruled.keys() & chosen:
            for other in sorted(chosen.keys() & overruled[name]):
                raise InputError(f"{flag(name)} sets {flag(other)} too. Give one of them.")
        if self.losses is not None:
            self._check_losses()

    def _check_losses(self) -> None:
        try:
            if not isinstance(self.losses, str):
                object.__setattr__(self, "losses", ",".join(map(str, self.losses or ())))
            pp, bp, np, pn, bn, nn = losses = self.loss_table or ()
        except TypeError, ValueError:
            raise InputError(f"--losses takes six numbers, as in 0,2,6,8,1,0, not {self.losses!r}.") from None
        if not (all(map(isfinite, losses)) and pp <= bp < np and pn > bn >= nn and min(np - pp, pn - nn) >= 1e-9):
            raise InputError("--losses PP,BP,NP,PN,BN,NN must have PP <= BP < NP for members, and PN > BN >= NN.")
