"""What options must know of each preset. `miner.rules.presets` has the search of each."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class Traits(NamedTuple):
    """The `predictor` of its rules. One that `ranks` takes --flag, numbers and times, but not --defer.

    One that `keeps_rules` can be given fixed ones, or those of an earlier run.
    """

    help: str
    predictor: str
    ranks: bool = False
    keeps_rules: bool = True


PRESETS = {
    "segments": Traits("a list, riskiest or highest first", "segments", ranks=True),
    "scorecard": Traits("points that add up", "scorecard", ranks=True),
    "short": Traits("a few rules that name the likeliest class", "first_match"),
    "accurate": Traits("a weighted vote of many", "vote", keeps_rules=False),
}
RANKING = tuple(name for name, traits in PRESETS.items() if traits.ranks)
KEEPING = ("auto", *(name for name, traits in PRESETS.items() if traits.keeps_rules))

if TYPE_CHECKING:
    Preset = str
else:
    Preset = Literal["auto", *PRESETS]
