"""The fuzzy-rough methods."""

import miner
from miner.options.fuzzy import AuditOptions, FuzzyOptions, StabilityOptions
from service.methods.base import Method

FUZZY = Method(
    name="fuzzy",
    help="Compute fuzzy-rough lower and upper approximations of the classes, or of a fuzzy set.",
    function=lambda: miner.fuzzy_approximations,
    options=FuzzyOptions,
    tables=lambda found: {"fuzzy_memberships": found.rows},
    streams=True,
    table_options=("relation",),
)
AUDIT = Method(
    name="audit",
    help="Rank the rows whose labels are most likely wrong.",
    function=lambda: miner.audit,
    options=AuditOptions,
    tables=lambda found: {"audits": found.rows},
    streams=True,
)
STABILITY = Method(
    name="stability",
    help="Compare how far the fuzzy-rough models move under attribute and label noise.",
    function=lambda: miner.stability,
    options=StabilityOptions,
    tables=lambda found: {"stability": found.comparison},
)
