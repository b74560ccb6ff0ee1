"""Reducts, and the exact rough-set methods."""

from dataclasses import asdict

lazy import polars as pl

import miner
from miner.options import ReductOptions
from miner.options.exact import ApproximateOptions, BireductOptions, CheckOptions
from service.methods.base import Method, Summary, without
lazy from miner.results import Reducts
lazy from miner.workbench.exact.approximations import Approximations
lazy from miner.workbench.exact.bireducts import Bireducts
lazy from miner.workbench.logic.checking import Check

Tables = dict[str, "pl.DataFrame"]

# A summary is stored and sent whole. The views have the rest.
_LISTED = 100


def summarise_reducts(reduction: Reducts) -> Summary:
    return {
        "reducts": reduction.reducts,
        "core": reduction.core,
        "gamma": reduction.gamma,
        "beta": reduction.beta,
        "is_precise": reduction.is_precise,
        "partial": reduction.partial,
        "searches": [asdict(reduct) for reduct in reduction.found[:_LISTED]],
        "notices": reduction.notices,
    }


def _summarise_approximations(found: Approximations) -> Summary:
    largest = found.block_texts.head(_LISTED)
    rises = found.sweep["gamma"].diff().fill_null(1)
    return without(found, "block_texts", "block_regions", "rows", "cuts") | {
        "n_rows": found.rows.height,
        "n_blocks": found.blocks.height,
        "blocks": found.blocks[largest["block_id"] - 1].with_columns(largest["text"]),
        "sweep": found.sweep.with_columns(rise=rises).top_k(_LISTED, by=["rise", "beta"]).sort("beta").drop("rise"),
        "n_sweep": found.sweep.height,
    }


def _approximation_tables(found: Approximations) -> Tables:
    return {
        "approximations": found.sets.with_columns(gamma=found.gamma, beta=found.beta),
        "blocks": found.blocks.join(found.block_texts, on="block_id", how="left", maintain_order="left"),
        "block_regions": found.block_regions,
        "block_rows": found.rows,
        "significances": found.attributes,
        "beta_sweep": found.sweep,
        "discretisations": found.cuts,
    }


def _bireduct_tables(found: Bireducts) -> Tables:
    return {
        "bireducts": found.bireducts,
        "importances": found.importance,
        "bireduct_rows": found.rows,
        "discretisations": found.cuts,
    }


def _summarise_check(found: Check) -> Summary:
    return without(found, "rows", "pair_rows") | {"pairs": found.pairs.head(_LISTED), "n_pairs": found.pairs.height}


def _check_tables(found: Check) -> Tables:
    return {
        "formulas": found.formulas,
        "formula_rows": found.rows,
        "proofs": found.proofs,
        "rule_pairs": found.pairs,
        "rule_pair_rows": found.pair_rows,
    }


REDUCTS = Method(
    name="reducts",
    help="Find small sets of columns that tell the classes apart.",
    function=lambda: miner.find_reducts,
    options=ReductOptions,
    summarise=summarise_reducts,
    tables=lambda found: {"found_reducts": found.reducts_frame(), "discretisations": found.cuts},
    streams=True,
)
APPROXIMATE = Method(
    name="approximate",
    help="Find which rows certainly, possibly or certainly not belong to a class, as far as some columns tell.",
    function=lambda: miner.approximate,
    options=ApproximateOptions,
    summarise=_summarise_approximations,
    tables=_approximation_tables,
)
BIREDUCTS = Method(
    name="bireducts",
    help="Rank columns by an ensemble of decision bireducts, and find the rows that these leave out.",
    function=lambda: miner.find_bireducts,
    options=BireductOptions,
    summarise=lambda found: without(found, "rows", "cuts") | {"n_rows": found.rows.height},
    tables=_bireduct_tables,
)
CHECK = Method(
    name="check",
    help="Grade a formula against a table, or find the consequences and conflicts of a run's rules.",
    function=lambda: miner.check,
    options=CheckOptions,
    summarise=_summarise_check,
    tables=_check_tables,
    takes_run=True,
)
