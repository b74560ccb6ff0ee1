"""Probabilities as a PMML Scorecard. It adds up its characteristics, in each of which the first match counts."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

from miner.errors import InputError
from miner.model.predictors.scorecard import DOUBLING
from miner.model.predictors.vote import POINTS
from miner.model.ruleset import Rule, RuleSet
from miner.names import fold, free_name
from miner.values import to_text
from service.outputs.exports.pmml_fields import Fields, applied

_NUMBER = {"optype": "continuous", "dataType": "double"}


def scorecard(model: RuleSet, fields: Fields, *, with_prediction: bool) -> tuple[Element, Element]:
    """The field of the sum, and the model with its output and characteristics."""
    predictor, positive, rules = model.predicts, model.positive, model.deciding
    if positive is None and not predictor.is_list and not model.is_numeric:
        raise InputError("PMML gives a vote's probability only between two classes. Export as sql, or use --positive.")
    taken = {fold(name) for name in (*model.attributes, model.target)}
    body = Element("Scorecard", functionName="regression", algorithmName="rough sets", useReasonCodes="false")
    output, characteristics = SubElement(body, "Output"), SubElement(body, "Characteristics")

    def field(name: str, expression: Element | None = None, **more: str) -> Element:
        feature = "predictedValue" if expression is None else "transformedValue"
        added = SubElement(output, "OutputField", _NUMBER | more, name=free_name(name, taken), feature=feature)
        added.extend([] if expression is None else [expression])
        return Element("FieldRef", field=added.attrib["name"])

    def characteristic(name: str, scored: Iterable[tuple[Rule, float]], otherwise: float) -> None:
        element = SubElement(characteristics, "Characteristic", name=name)
        for rule, score in (*scored, (Rule((), 0), otherwise)):
            SubElement(element, "Attribute", partialScore=repr(score)).append(fields.premise(rule))

    if model.is_numeric:
        base = model.default_value or 0.0
        if predictor.is_list:
            otherwise, *scores = (
                predictor.predictions if with_prediction else [each or 0.0 for each in predictor.values]
            )
            characteristic("rules", zip(rules, scores, strict=True), otherwise)
            field("prediction" if with_prediction else "probability")
        else:
            body.set("initialScore", repr(0.0 if model.event else base))
            for rule_id, rule in enumerate(rules or [Rule((), 0)], 1):
                characteristic(f"rule {rule_id}", [(rule, rule.weight or rule.value or 0)], 0)
            total = field("points" if model.event else "prediction")
            if model.event:
                hazard = field(
                    "prediction", applied("*", base, applied("pow", 2.0, applied("/", total, float(DOUBLING))))
                )
            if model.event and model.baseline and model.horizon is not None:
                field("probability", applied("-", 1.0, applied("pow", model.baseline.at(model.horizon), hazard)))
        return Element("DataField", _NUMBER, name=free_name("score", taken)), body
    if predictor.is_list:
        # A score cannot be missing, so a negative one stands for no probability.
        otherwise, *values = (-1.0 if value is None else value for value in predictor.values)
        characteristic("rules", zip(rules, values, strict=True), otherwise)
        total = field("first match", isFinalResult="false")
        field("probability", applied("if", applied("greaterOrEqual", total, 0.0), total))
        return Element("DataField", _NUMBER, name=free_name("score", taken)), body
    for rule_id, rule in enumerate(rules or [Rule((), 0)], 1):
        characteristic(f"rule {rule_id}", [(rule, (rule.weight or 0) * (1 if rule.label == positive else -1))], 0)
    total, (base, slope) = field("points"), _line(model)
    against = applied("exp", applied("-", -base, applied("*", total, slope)))
    field("probability", applied("/", 1.0, applied("+", 1.0, against)))
    if with_prediction:
        flagged, other = (to_text(model.classes[label]) for label in (positive or 0, int(not positive)))
        choice = applied("if", applied("greaterOrEqual", total, float(model.cut)), flagged, other)
        field("prediction", choice, optype="categorical", dataType="string")
    return Element("DataField", _NUMBER, name=free_name("score", taken)), body


def _line(model: RuleSet) -> tuple[float, float]:
    """The log-odds of the positive class at no points, and what each point adds."""
    if model.default_value is not None:
        return math.log(model.default_value / (1 - model.default_value)), math.log(2) / DOUBLING
    starts = [weight / POINTS - tilt for weight, tilt in zip(model.base_weights, model.tilts or (0, 0), strict=True)]
    return starts[model.positive or 0] - starts[int(not model.positive)], 1 / POINTS
