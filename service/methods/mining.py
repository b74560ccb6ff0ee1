"""The main job, and its first stage."""

from dataclasses import asdict, replace

import miner
from miner.options import CutOptions, ImportOptions, MineOptions
from service.methods.base import Method, Summary
from service.methods.exact import summarise_reducts
lazy from miner.results import Cuts, Mining


def _summarise_mining(mining: Mining) -> Summary:
    return {
        "target": mining.model.target,
        **mining.model.about_target,
        "n_rows": mining.n_rows,
        "predictor": mining.model.predictor,
        "default_decision": mining.model.default_text,
        "positive": mining.model.positive_text,
        "segments": mining.model.segments_frame().to_dicts(),
        "points": mining.model.points_frame().to_dicts(),
        "places": mining.model.places if mining.model.predicts.is_list else (),
        "estimate": mining.estimate and asdict(mining.estimate),
        "columns": mining.columns.to_dicts(),
        **summarise_reducts(mining.reduction),
        "notices": mining.notices,
    }


def _summarise_cuts(found: Cuts) -> Summary:
    return {"cuts": found.cuts.to_dicts(), "notices": found.notices}


MINE = Method(
    name="mine",
    help="Find a few rules that predict a column, and store them.",
    function=lambda: miner.mine,
    options=MineOptions,
    summarise=_summarise_mining,
    stores_run=True,
    streams=True,
)
IMPORT_RULES = replace(
    MINE,
    name="import-rules",
    help="Make a run of rules that are written in a text file.",
    function=lambda: miner.import_rules,
    options=ImportOptions,
)
DISCRETISE = Method(
    name="discretise",
    help="Find where to cut each ordered column.",
    function=lambda: miner.find_cuts,
    options=CutOptions,
    summarise=_summarise_cuts,
    tables=lambda found: {"discretisations": found.cuts},
    streams=True,
)
