"""The methods of `miner` that the service offers. A method's verb and command derive from its entry here."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from miner.options import EvaluateOptions, MineOptions, ReductOptions, TableOptions
from service import screen

if TYPE_CHECKING:
    from miner.results import Mining, Reducts

Summary = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Method:
    """`function` names a function of `miner`, which takes a frame, `progress` and the fields of `options`.

    `summarise` turns its result into the verb's JSON value, and `show` prints that value for people.
    If `stores_run`, the result is a `Mining`, and is stored.
    """

    name: str
    help: str
    function: str
    options: type[TableOptions]
    summarise: Callable[[Any], Summary]
    show: Callable[[Summary], None]
    stores_run: bool = False


def _summarise_reducts(reduction: "Reducts") -> Summary:
    return {
        "reducts": reduction.reducts,
        "core": reduction.core,
        "gamma": reduction.gamma,
        "beta": reduction.beta,
        "searches": [asdict(reduct) for reduct in reduction.found],
        "notices": reduction.notices,
    }


def _summarise_mining(mining: "Mining") -> Summary:
    return {
        "target": mining.model.target,
        "n_rows": mining.n_rows,
        "predictor": mining.model.predictor,
        "default_decision": mining.model.default_text,
        "estimate": mining.estimate and asdict(mining.estimate),
        **_summarise_reducts(mining.reduction),
        "notices": mining.notices,
    }


METHODS = {
    method.name: method
    for method in (
        Method(
            name="mine",
            help="Find a few rules that predict a column, and store them.",
            function="mine",
            options=MineOptions,
            summarise=_summarise_mining,
            show=screen.show_mining,
            stores_run=True,
        ),
        Method(
            name="evaluate",
            help="Cross-validate, mining afresh in every fold.",
            function="evaluate",
            options=EvaluateOptions,
            summarise=asdict,
            show=screen.show_evaluation,
        ),
        Method(
            name="reducts",
            help="Find small sets of columns that tell the classes apart.",
            function="find_reducts",
            options=ReductOptions,
            summarise=_summarise_reducts,
            show=screen.show_reducts,
        ),
    )
}
