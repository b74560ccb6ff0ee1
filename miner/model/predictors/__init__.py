"""The ways in which rules come to a prediction. Each is one class, which says it in words, in SQL and in NumPy."""

from miner.model.predictors.base import Predictor as Predictor
from miner.model.predictors.hazards import HazardPoints, HazardSegments
from miner.model.predictors.lists import FirstMatch, Segments
from miner.model.predictors.numeric import Amounts, Means
from miner.model.predictors.scorecard import Scorecard
from miner.model.predictors.vote import Vote
from miner.model.rules import Rules

PREDICTORS: dict[str, dict[str, type[Predictor]]] = {
    "classes": {"first_match": FirstMatch, "vote": Vote, "segments": Segments, "scorecard": Scorecard},
    "number": {"segments": Means, "scorecard": Amounts},
    "time": {"segments": HazardSegments, "scorecard": HazardPoints},
}


def predictor_of(model: Rules) -> Predictor:
    return PREDICTORS[model.target_kind][model.predictor](model)
