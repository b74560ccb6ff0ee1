"""Reducts, and the exact rough-set methods."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from miner.options import ReductOptions
from service import screen
from service.verbs.base import Method, Summary, Verb

if TYPE_CHECKING:
    from miner.results import Reducts


def summarise_reducts(reduction: "Reducts") -> Summary:
    return {
        "reducts": reduction.reducts,
        "core": reduction.core,
        "gamma": reduction.gamma,
        "beta": reduction.beta,
        "searches": [asdict(reduct) for reduct in reduction.found],
        "notices": reduction.notices,
    }


DECLARED: list[Method | Verb] = [
    Method(
        name="reducts",
        help="Find small sets of columns that tell the classes apart.",
        function="miner.methods:find_reducts",
        options=ReductOptions,
        summarise=summarise_reducts,
        show=screen.show_reducts,
        streams=True,
    ),
]
