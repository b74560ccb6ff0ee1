"""The main job, its first stage and its cross-validation."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from miner.options import CutOptions, MineOptions
from service import screen
from service.verbs.base import Method, Summary, Verb
from service.verbs.exact import summarise_reducts

if TYPE_CHECKING:
    from miner.results import Cuts, Mining


def _summarise_mining(mining: "Mining") -> Summary:
    return {
        "target": mining.model.target,
        "n_rows": mining.n_rows,
        "predictor": mining.model.predictor,
        "default_decision": mining.model.default_text,
        "estimate": mining.estimate and asdict(mining.estimate),
        **summarise_reducts(mining.reduction),
        "notices": mining.notices,
    }


def _summarise_cuts(found: "Cuts") -> Summary:
    return {"cuts": found.cuts.to_dicts(), "notices": found.notices}


def _show_cuts(found: Summary) -> None:
    texts: dict[str, list[str]] = {}
    for cut in found["cuts"]:
        texts.setdefault(cut["attribute"], []).append(cut["text"])
    screen.show_rows([{"attribute": name, "cuts": ", ".join(cuts)} for name, cuts in texts.items()])


DECLARED: list[Method | Verb] = [
    Method(
        name="mine",
        help="Find a few rules that predict a column, and store them.",
        function="miner.methods:mine",
        options=MineOptions,
        summarise=_summarise_mining,
        show=screen.show_mining,
        stores_run=True,
        streams=True,
    ),
    Method(
        name="discretise",
        help="Find where to cut each ordered column.",
        function="miner.methods:find_cuts",
        options=CutOptions,
        summarise=_summarise_cuts,
        show=_show_cuts,
        tables=lambda found: {"discretisations": found.cuts},
        streams=True,
    ),
]
