"""A tiny rule search without the earlier stages. Run as a program, it compiles its kernels into the cache."""

from dataclasses import replace

import polars as pl

from miner.cuts.discretise import discretise
from miner.options import MineOptions
from miner.rules.carried import Start
from miner.rules.generation import generate_rules
from miner.tables.sampling import draw_sample, shuffled
from miner.tables.table import read_table
from miner.work import ALONE


def rehearse() -> None:
    x = pl.int_range(60, eager=True)
    options = MineOptions(target="y", cuts={"x": [20, 40]})
    table = read_table(pl.DataFrame({"x": x, "y": (x >= 20) & (x % 9 > 0)}), options)
    coded = discretise(table.attributes, draw_sample(table, shuffled(table, 0), table.attributes, len(x)))
    for preset in ("short", "segments"):
        generate_rules(table, coded.sample, coded.bins, 1, {"x": 2}, replace(options, preset=preset), ALONE, Start())


if __name__ == "__main__":
    rehearse()
