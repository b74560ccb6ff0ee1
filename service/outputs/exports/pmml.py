"""A rule set as PMML 4.4: a RuleSetModel, or a Scorecard where it gives a number.

A list is `firstHit`. A vote is `weightedSum`, with weights scaled so that no two classes tie. Where a run abstains,
the score is `no prediction`, and the field `prediction` is missing.
"""

import re
from itertools import zip_longest
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from miner.errors import InputError
from miner.model.rules import ABSTAIN, Figures
from miner.model.ruleset import Rule, RuleSet
from miner.names import fold, free_name
from miner.values import to_text
from service.outputs.exports.pmml_fields import Fields
from service.outputs.exports.pmml_scorecard import scorecard

Scores = dict[int, str]

_TEXT = {"optype": "categorical", "dataType": "string"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_pmml(model: RuleSet, *, score: bool = False) -> str:
    """With `score`, and for a scorecard of classes always, the outputs include the probability."""
    fields = Fields(model)
    is_scored = score or model.is_numeric or (model.predicts.ranks and not model.predicts.is_list)
    target, body = scorecard(model, fields, with_prediction=not score) if is_scored else _rule_set(model, fields)
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    SubElement(SubElement(root, "Header"), "Application", name="roughmine")
    declared = [target, *fields.declared()]
    SubElement(root, "DataDictionary", numberOfFields=str(len(declared))).extend(declared)
    schema = Element("MiningSchema")
    SubElement(schema, "MiningField", name=target.attrib["name"], usageType="target")
    schema.extend(Element("MiningField", name=name) for name in model.attributes)
    body.insert(0, schema)
    if len(fields.derived):
        body.insert(2, fields.derived)
    root.append(body)
    indent(root)
    document = tostring(root, encoding="unicode")
    if found := _NOT_XML.search(document):
        raise InputError(f"PMML cannot hold the character {found[0]!r} in a name or value. Export as sql or json.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}'


def _rule_set(model: RuleSet, fields: Fields) -> tuple[Element, Element]:
    """The target's field, and the model with its output and rules."""
    if model.margin and len(model.classes) > 2:
        raise InputError("PMML cannot defer a close vote between more than two classes. Export as sql or json.")
    scores = {label: to_text(value) for label, value in enumerate(model.classes)}
    if model.may_abstain:
        # A RuleSet must always give a score, so abstaining is one, which the output turns into a missing value.
        scores[ABSTAIN] = free_name("no prediction", {fold(score) for score in scores.values()})
    target = Element("DataField", _TEXT, name=model.target)
    target.extend(Element("Value", value=score) for score in scores.values())
    body = Element("RuleSetModel", functionName="classification", algorithmName="rough sets")
    body.extend([_output(model, scores), (_first_match if model.predicts.is_list else _vote)(model, scores, fields)])
    return target, body


def _output(model: RuleSet, scores: Scores) -> Element:
    output, taken = Element("Output"), {fold(name) for name in (*model.attributes, model.target)}

    def field(name: str, feature: str, **more: str) -> Element:
        return SubElement(output, "OutputField", _TEXT | more, name=free_name(name, taken), feature=feature)

    if model.may_abstain:
        score = Element("FieldRef", field=field("score", "predictedValue", isFinalResult="false").attrib["name"])
        choice = SubElement(field("prediction", "transformedValue"), "Apply", function="if")
        test = SubElement(choice, "Apply", function="notEqual")
        test.append(score)
        SubElement(test, "Constant", dataType="string").text = scores[ABSTAIN]
        choice.append(score)
    else:
        field("prediction", "predictedValue")
    if model.predicts.is_list:
        field("rule_id", "entityId")
    return output


def _first_match(model: RuleSet, scores: Scores, fields: Fields) -> Element:
    confidence = dict(model.default_shares).get(model.default, 0.0)
    rules = Element("RuleSet", defaultScore=scores[model.default], defaultConfidence=repr(confidence))
    SubElement(rules, "RuleSelectionMethod", criterion="firstHit")
    labels = model.predicts.labels
    rules.extend([_rule(fields, *each, id, scores[labels[int(id)]]) for id, each in _deciding(model).items()])
    return rules


def _vote(model: RuleSet, scores: Scores, fields: Fields) -> Element:
    """Scorers break ties in their own ways, so weights are scaled up, and each sum ends in its class's rank."""
    rules, n, n_rows = Element("RuleSet"), len(model.classes), sum(model.class_rows)
    SubElement(rules, "RuleSelectionMethod", criterion="weightedSum")
    voters = _deciding(model)
    for label, (weight, rows) in enumerate(zip(model.base_weights, model.class_rows, strict=False)):
        voters[f"start{label + 1}"] = Rule((), label, weight=weight), Figures(n_rows, rows, n_rows)
    for id, (rule, figures) in voters.items():
        rank = n - rule.label if id.startswith("start") else 0
        rules.append(_rule(fields, rule, figures, id, scores[rule.label], 4 * n * (rule.weight or 0) + rank))
    if model.margin:
        # Abstaining gets the mean of the two sums and nearly half the margin, so it wins just where the vote is close.
        for id, (rule, figures) in voters.items():
            rules.append(_rule(fields, rule, figures, f"defer{id}", scores[ABSTAIN], 4 * (rule.weight or 0)))
        rules.append(_rule(fields, Rule((), ABSTAIN), None, "defer", scores[ABSTAIN], 4 * model.margin - 1))
    return rules


def _deciding(model: RuleSet) -> dict[str, tuple[Rule, Figures | None]]:
    measured = zip_longest(model.deciding, model.figures[: len(model.deciding)])
    return {str(rule_id): pair for rule_id, pair in enumerate(measured, 1)}


def _rule(fields: Fields, rule: Rule, figures: Figures | None, id: str, score: str, weight: int = 1) -> Element:
    element = Element("SimpleRule", id=id, score=score, weight=str(weight))
    # A union's support is not of the one class that is scored.
    if figures and figures.strength and not rule.beyond:
        counts = {"recordCount": figures.strength, "nbCorrect": figures.support, "confidence": figures.accuracy}
        element.attrib |= {name: repr(figure) for name, figure in counts.items()}
    element.append(fields.premise(rule))
    return element
