"""The reducts of a table."""

from dataclasses import dataclass

import polars as pl

from miner.display import Displayed

ATTRIBUTE_COLUMNS = pl.Schema(
    {"attribute": pl.String, "type": pl.String, "role": pl.String, "significance": pl.Float64}
)
CUT_COLUMNS = pl.Schema({"attribute": pl.String, "cut": pl.Float64, "text": pl.String, "origin": pl.String})


@dataclass(frozen=True)
class Reduct:
    """Attributes in the order they were taken, with gamma after each and the significance of each.

    `gains` has the expected gain after each. For a positive class, the bounds on its rate are chosen from the data
    unless a beta is given. Granules at or above the upper one hold `positive_share` of the rows, and those at or below
    the lower one `negative_share`.
    """

    attributes: tuple[str, ...]
    gammas: tuple[float, ...]
    significances: tuple[float, ...]
    gamma: float
    stopped: str
    kind: str = "approximate"
    gains: tuple[float, ...] = ()
    lower_bound: float | None = None
    upper_bound: float | None = None
    negative_share: float | None = None
    positive_share: float | None = None


@dataclass(frozen=True)
class Reducts(Displayed):
    """The reducts of a table, best first, and the decision table they were found on.

    `beta` is the admissible error at which gamma is counted. It is None for a method that finds no reduct.
    `is_precise` says that the user gave that beta, and that the reducts keep gamma at it.
    `attributes` has the columns attribute, type, role and significance.
    `cuts` has the columns attribute, cut, text and origin.
    The exact kinds know the table's core and gamma whichever reducts they list, and are `partial` if the budget
    stopped their search.
    """

    found: tuple[Reduct, ...]
    beta: float | None
    attributes: pl.DataFrame
    cuts: pl.DataFrame
    notices: tuple[str, ...]
    table_core: tuple[str, ...] | None = None
    table_gamma: float | None = None
    partial: bool = False
    is_precise: bool = False

    @property
    def reducts(self) -> list[list[str]]:
        return [list(reduct.attributes) for reduct in self.found if reduct.kind != "superreduct"]

    @property
    def core(self) -> list[str] | None:
        """The attributes that every reduct has, or None where the search cannot tell."""
        return None if self.table_core is None else list(self.table_core)

    @property
    def gamma(self) -> float | None:
        return self.found[0].gamma if self.found and self.table_gamma is None else self.table_gamma

    def reducts_frame(self) -> pl.DataFrame:
        """The reducts with the columns of `mining.found_reducts`."""
        rows = [(place, r.kind, r.attributes, r.gamma) for place, r in enumerate(self.found, 1)]
        schema = {"reduct_id": pl.Int64(), "kind": pl.String(), "attributes": pl.List(pl.String), "gamma": pl.Float64()}
        core = pl.lit(self.core or [], pl.List(pl.String))
        return pl.DataFrame(rows, schema, orient="row").with_columns(beta=self.beta, core=core, partial=self.partial)
