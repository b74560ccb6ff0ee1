"""The columns that rules read as PMML's fields, and conditions as its predicates.

PMML holds a comparison with a missing value to be unknown, and a rule fires only if it is true, just as in SQL.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.predicates import levels_as_text, spellings
from miner.model.ruleset import Rule, RuleSet
from miner.names import fold, free_name
from miner.tables.reading import Reading
from miner.tables.spelling import BLANKS, is_word, missing_spellings
from miner.values import to_text

# PMML's integers may have only 32 bits, and a column of whole numbers may later hold a fraction.
_TYPES = {
    **dict.fromkeys(("integer", "double", "decimal", "duration"), "double"),
    **dict.fromkeys(("timestamp", "timestamptz"), "dateTime"),
    **{same: same for same in ("float", "boolean", "date", "time")},
    "text": "string",
}
_SIGNS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
# PMML lists missing values, where other readers match a pattern.
_MARKS = (*BLANKS, "NA", "N/A", "n/a", "nan", "NaT", "null", "NULL", "<NA>", "#N/A")


class Fields:
    """`derived` fills as predicates come to need a column in another form."""

    def __init__(self, model: RuleSet) -> None:
        self._read = {c.attribute: c for rule in model.deciding for c in rule.conditions}
        self._taken = {fold(name) for name in (*self._read, model.target)}
        self._names: dict[tuple[str, str], str] = {}
        self.derived = Element("LocalTransformations")

    def declared(self) -> Iterator[Element]:
        for name, condition in self._read.items():
            reading = condition.reading
            type = "string" if reading.is_scale else _TYPES[condition.type]
            optype = "categorical" if type in ("string", "boolean") else "continuous"
            field = Element("DataField", name=name, optype=optype, dataType=type)
            missing = ["NaN"] * (type in ("double", "float"))
            if reading.form in ("spelt", "months", "quarters"):
                missing += [*_MARKS, *reading.missing]
            elif not reading.has_words:
                missing += reading.missing if type == "string" else [_spelt(c) for c in reading.codes(condition.type)]
            field.extend(Element("Value", value=value, property="missing") for value in dict.fromkeys(missing))
            yield field

    def premise(self, rule: Rule) -> Element:
        return joined("and", [test for condition in rule.conditions for test in self.tests(condition)])

    def tests(self, condition: Condition) -> list[Element]:
        """Predicates that all hold where the condition does. No arrays: their quoting cannot spell all text."""
        reading, name = condition.reading, condition.attribute
        if reading.form == "levels":
            named = levels_as_text(condition)
            if condition.operator != "is null":
                return self.tests(named) if named.values else [Element("False")]
            is_other = joined("and", self.tests(replace(named, operator="not in")))
            return [joined("or", [*self.tests(replace(named, operator="is null", values=())), is_other])]
        if reading.is_scale:
            name = self._derive(name, "rank", "integer", self._rank(name, reading))
        if condition.bounds:
            return [_test(name, _SIGNS[sign], bound) for sign, bound in condition.bounds]
        if not condition.values:
            field = self._field(name, reading, "")
            return [_test(field, "isMissing" if condition.operator == "is null" else "isNotMissing")]
        if huge := [value for value in condition.values if isinstance(value, int) and abs(value) >= 2**53]:
            raise InputError(
                f"PMML's numbers cannot tell {huge[0]} from its neighbours in column {name!r}. Export as sql or json."
            )
        values = [(self._field(name, reading, value), value) for value in spellings(condition.values, reading)]
        values = [(field, value.lower() if reading.form == "flags" else value) for field, value in values]
        if condition.operator in ("!=", "not in"):
            return [_test(field, "notEqual", value) for field, value in values]
        return [joined("or", [_test(field, "equal", value) for field, value in values])]

    def _field(self, name: str, reading: Reading, value: Any) -> str:
        """The field to compare with a value: trimmed, in lower case for a word, and missing where it is blank."""
        if not reading.has_words:
            return name
        text = applied("trimBlanks", applied("replace", Element("FieldRef", field=name), r"[\s\p{Z}]+", " "))
        is_known = applied("isNotIn", applied("lowercase", text), *BLANKS, *missing_spellings(reading.missing))
        if is_word(value) or reading.form == "flags":
            return self._derive(
                name, "word", "string", _if_held(name, applied("if", is_known, applied("lowercase", text)))
            )
        return self._derive(name, "text", "string", _if_held(name, applied("if", is_known, text)))

    def _rank(self, name: str, reading: Reading) -> Element:
        text, is_month = applied("trimBlanks", Element("FieldRef", field=name)), reading.form == "months"
        year = self._derive(name, "year", "integer", _if_held(name, applied("substring", text, 1, 4)))
        step = self._derive(
            name, "step", "integer", _if_held(name, applied("substring", text, 6, 2 if is_month else 1))
        )
        start = applied("*", Element("FieldRef", field=year), 12 if is_month else 4)
        return applied("+", start, applied("-", Element("FieldRef", field=step), 1))

    def _derive(self, column: str, form: str, type: str, expression: Element) -> str:
        if (column, form) not in self._names:
            name = self._names[column, form] = free_name(f"{column} as {form}", self._taken)
            self._taken.add(fold(name))
            optype = "categorical" if type == "string" else "continuous"
            SubElement(self.derived, "DerivedField", name=name, optype=optype, dataType=type).append(expression)
        return self._names[column, form]


def joined(operator: str, tests: list[Element]) -> Element:
    if len(tests) < 2:
        return tests[0] if tests else Element("True")
    compound = Element("CompoundPredicate", booleanOperator=operator)
    compound.extend(tests)
    return compound


def applied(function: str, *arguments: Element | str | float) -> Element:
    call = Element("Apply", function=function)
    for argument in arguments:
        if isinstance(argument, Element):
            call.append(argument)
        else:
            type = "string" if isinstance(argument, str) else "integer" if isinstance(argument, int) else "double"
            SubElement(call, "Constant", dataType=type).text = str(argument)
    return call


def _if_held(name: str, expression: Element) -> Element:
    """PMML's functions of text fail on a missing value."""
    return applied("if", applied("isNotMissing", Element("FieldRef", field=name)), expression)


def _test(field: str, operator: str, *value: Any) -> Element:
    operand = {"value": _spelt(value[0])} if value else {}
    return Element("SimplePredicate", {"field": field, "operator": operator, **operand})


def _spelt(value: Any) -> str:
    if isinstance(value, datetime | time):
        return value.replace(tzinfo=None).isoformat()
    if isinstance(value, timedelta):
        return repr(value.total_seconds())
    return to_text(value).replace("inf", "INF") if isinstance(value, float) else to_text(value)
