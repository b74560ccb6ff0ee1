"""Moved to `miner.targets.survival`."""

from miner.targets.survival import exposures_of as exposures_of
