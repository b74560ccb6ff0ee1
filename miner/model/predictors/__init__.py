"""The ways in which rules come to a prediction. Each is one class, which says it in words, in SQL and in NumPy."""

from miner.model.predictors.base import Predictor as Predictor
from miner.model.predictors.lists import FirstMatch, Segments
from miner.model.predictors.numeric import Amounts, Hazards, Means
from miner.model.predictors.scorecard import Scorecard
from miner.model.predictors.vote import Vote
from miner.model.rules import Rules

PREDICTORS: dict[str, type[Predictor]] = {
    "first_match": FirstMatch,
    "vote": Vote,
    "segments": Segments,
    "scorecard": Scorecard,
}
_NUMERIC: dict[tuple[str, str], type[Predictor]] = {
    ("number", "segments"): Means,
    ("time", "segments"): Means,
    ("number", "scorecard"): Amounts,
    ("time", "scorecard"): Hazards,
}


def predictor_of(model: Rules) -> Predictor:
    return (_NUMERIC[model.target_kind, model.predictor] if model.is_numeric else PREDICTORS[model.predictor])(model)
