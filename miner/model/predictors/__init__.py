"""The ways in which rules come to a prediction. Each is one class, which says it in words, in SQL and in NumPy."""

from miner.model.predictors.base import Predictor as Predictor
from miner.model.predictors.lists import FirstMatch, Segments
from miner.model.predictors.scorecard import Scorecard
from miner.model.predictors.vote import Vote

PREDICTORS: dict[str, type[Predictor]] = {
    "first_match": FirstMatch,
    "vote": Vote,
    "segments": Segments,
    "scorecard": Scorecard,
}
