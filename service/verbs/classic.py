"""Cross-validation, and costs."""

from dataclasses import asdict

from miner.options import EvaluateOptions
from service import screen
from service.verbs.base import Method, Verb

DECLARED: list[Method | Verb] = [
    Method(
        name="evaluate",
        help="Cross-validate, mining afresh in every fold.",
        function="miner.evaluation:evaluate",
        options=EvaluateOptions,
        summarise=asdict,
        show=screen.show_evaluation,
        streams=True,
    ),
]
