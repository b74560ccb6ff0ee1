"""Reading rules that a person wrote, or that `miner.model.text` did. A condition is written as in a formula."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from miner.errors import InputError
from miner.model.conditions import Condition
from miner.model.rules import ABSTAIN, Rule
from miner.names import fold
from miner.tables.table import DecisionTable
from miner.workbench.logic.formulas import Formula, Junction, Literal
from miner.workbench.logic.parsing import parse

MOST_CHARACTERS = 5_000_000
_QUOTED = re.compile(r"""(?<![\w'])'(?:[^']|'')*'|"(?:[^"\\]|\\.)*\"""")
_RELATION = r"(?:\s*==?\s*|\s+(?P<bound>IS AT (?:LEAST|MOST))\s+(?!.*=))"
_OUTCOME = rf"(?P<target>[^=]+?){_RELATION}(?P<label>\S.*?)(?:\s+WITH\s+(?P<extras>.*?))?"
_LINES = {
    kind: re.compile(rf"\s*{pattern}\s*", re.IGNORECASE)
    for kind, pattern in {
        "rule": rf"IF\s+(?P<premise>.+?)\s+THEN\s+{_OUTCOME}",
        "abstaining": r"OTHERWISE\s+no prediction",
        "default": rf"OTHERWISE\s+{_OUTCOME}",
        "start": rf"START\s+{_OUTCOME}",
        "margin": r"MARGIN\s+(?P<number>\d{1,6})",
        "cut": r"FLAG\s+FROM\s+(?P<number>\d{1,6})\s+POINTS?",
        "bins": r"BINS\s+(?P<number>\d{1,4})",
        "number": r"NUMBER\s+(?P<target>\S.*?)",
        "event": r"EVENT\s+(?P<target>[^=]+?)(?:\s*=\s*(?P<label>\S.*?))?",
        "positive": r"POSITIVE\s+(?P<label>\S.*?)",
    }.items()
}
_EXTRA = re.compile(
    r"(?i)(?P<name>points|weight)\s+(?P<whole>\d{1,4})|rate\s+(?P<rate>[\d.e+-]+%?)|(?P<no>not\s+)?flagged"
)
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_MOST_POINTS = 200
_EXAMPLE = "Write it like: IF age < 30 AND job in {clerk, 'self employed'} THEN risk = high"


@dataclass
class Written:
    """What a text says. `scale` is points or weight, if its rules have either.

    For a number or a time it is points, which are a number's amounts, or else segments.
    """

    rules: tuple[Rule, ...] = ()
    default: int | None = None
    default_value: float | None = None
    starts: dict[int, int] = field(default_factory=dict)
    margin: int = 0
    cut: int | None = None
    scale: str | None = None


@dataclass(frozen=True)
class _Line:
    """`found` matched a copy of the text in which quoted words and comments are blanked out."""

    number: int
    text: str
    kind: str
    found: re.Match[str]

    def part(self, name: str) -> str:
        return self.text[slice(*self.found.span(name))] if self.found.groupdict().get(name) else ""

    def word(self, name: str) -> str:
        return self.unquoted(name, self.part(name))

    def unquoted(self, name: str, text: str) -> str:
        if not _QUOTED.fullmatch(text):
            return text
        try:
            return str(json.loads(text, strict=False)) if text[0] == '"' else text[1:-1].replace("''", "'")
        except ValueError:
            raise self.mistake(name, f"{text} has a stray backslash. Double it, or use single quotes.") from None

    def mistake(self, name: str, cause: str, offset: int = 0) -> InputError:
        return InputError(f"Line {self.number}, column {max(self.found.start(name), 0) + offset + 1}: {cause}")


def _lines(text: str) -> Iterator[_Line]:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"The rules have {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        masked = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line)
        if not (masked := re.sub(r"(^|\s)--.*|^\s*#.*", "", masked)).strip():
            continue
        kinds = ((kind, found) for kind, pattern in _LINES.items() if (found := pattern.fullmatch(masked)))
        if not (first := next(kinds, None)):
            is_rule = masked.split()[0].upper() == "IF"
            column = len(masked.rstrip()) if is_rule else len(masked) - len(masked.lstrip())
            cause = "the rule does not end in THEN and a class" if is_rule else "a rule starts with IF or OTHERWISE"
            raise InputError(f"Line {number}, column {column + 1}: {cause}. {_EXAMPLE}")
        yield _Line(number, line, *first)


def table_options(text: str) -> dict[str, Any]:
    """What the text says of how its target is read."""
    found = {line.kind: line for line in _lines(text)}
    options: dict[str, Any] = {"positive": found["positive"].word("label")} if "positive" in found else {}
    if "number" in found:
        options["number"] = (found["number"].word("target"),)
    if "event" in found:
        options |= {"event": found["event"].word("target"), "positive": found["event"].word("label") or None}
    return options | ({"target_bins": int(found["bins"].part("number"))} if "bins" in found else {})


def read_rules(text: str, table: DecisionTable) -> Written:
    written, rules, schema = Written(), [], table.frame.schema
    # The rules of a vote share most of their conditions.
    read = cache(lambda part: _flattened(parse(part, schema, table.conversions), table))
    for line in _lines(text):
        if line.kind in ("margin", "cut"):
            setattr(written, line.kind, int(line.part("number")))
        elif line.kind in ("rule", "abstaining", "default") and written.default is not None:
            raise InputError(f"Line {line.number}, column 1: nothing is left for it after OTHERWISE. Move it up.")
        elif table.decision.is_numeric and line.kind in ("rule", "abstaining", "default", "start"):
            rule = _numeric(line, table, written)
            if line.kind == "rule":
                rules.append(replace(rule, conditions=_conditions(line, read)))
            else:
                written.default, written.default_value = 0 if line.kind == "default" else None, rule.value
        elif line.kind == "abstaining":
            written.default = ABSTAIN
        elif line.kind in ("rule", "default", "start"):
            rule = _with_extras(Rule((), _label(line, table), origin="written"), line, written)
            if line.kind == "rule":
                rules.append(replace(rule, conditions=_conditions(line, read)))
            elif line.kind == "start":
                written.starts[rule.label] = rule.weight or 0
            else:
                written.default, written.default_value = rule.label, rule.value
    if not rules and written.default is None and written.default_value is None:
        raise InputError(f"The text holds no rule. {_EXAMPLE}")
    return replace(written, rules=tuple(rules))


def _label(line: _Line, table: DecisionTable) -> int:
    decision = table.decision
    if fold(line.word("target")) != fold(decision.name):
        raise line.mistake("target", f"the rule decides {line.word('target')!r}, but the target is {decision.name!r}.")
    try:
        return decision.class_of(line.word("label"))
    except InputError as error:
        raise line.mistake("label", str(error)) from None


def _numeric(line: _Line, table: DecisionTable, written: Written) -> Rule:
    """What a line gives a number or a time. A ? leaves its figure to be counted."""
    decision, is_rule = table.decision, line.kind == "rule"
    names = ("hazard", "points") if decision.event else (decision.name, decision.name)
    forms = f"Write {names[0]} = 2.5 for a segment, or {names[1]} += 10 for a scorecard."
    if line.kind == "abstaining" or line.part("extras") or line.part("bound"):
        raise InputError(f"Line {line.number}, column 1: the target {decision.name!r} has no classes. {forms}")
    named = line.part("target")
    sign = named[-1] if is_rule and named[-1] in "+-" and line.text[line.found.end("target")] == "=" else ""
    if fold(line.unquoted("target", named.removesuffix(sign).rstrip())) != fold(names[bool(sign)]):
        raise line.mistake("target", f"the target is the {decision.kind} {decision.name!r}. {forms}")
    scale = "points" if sign or line.kind == "start" else "segments"
    if written.scale not in (None, scale):
        raise line.mistake("target", "a scorecard has START and +=, and segments have = and OTHERWISE. Choose one.")
    written.scale, rule = scale, Rule((), int(sign != "-"), origin="written")
    if (text := line.part("label")) == "?":
        return rule
    number = float(text) if re.fullmatch(_NUMBER, text) else math.inf
    if not math.isfinite(number):
        raise line.mistake("label", f"{text} is no number. {forms}")
    if not sign:
        if decision.event and number <= 0:
            raise line.mistake("label", f"a relative hazard is above 0, not {text}.")
        return replace(rule, value=number)
    number = -number if sign == "-" else number
    if not decision.event:
        return replace(rule, label=int(number >= 0), value=number)
    if not (number.is_integer() and 0 <= number <= _MOST_POINTS):
        raise line.mistake("label", f"points are added, and are whole numbers up to {_MOST_POINTS}.")
    return replace(rule, weight=int(number))


def _with_extras(rule: Rule, line: _Line, written: Written) -> Rule:
    for part in re.finditer(r"[^,\s][^,]*", line.part("extras")):
        if not (found := _EXTRA.fullmatch(part[0].strip())):
            cause = "WITH takes `rate 0.3`, `flagged`, `not flagged`, `points 12` or `weight 12`."
            raise line.mistake("extras", cause, part.start())
        if found["name"]:
            if written.scale not in (None, scale := found["name"].lower()):
                raise line.mistake(
                    "extras", f"the lines above have {written.scale}, and this has {scale}.", part.start()
                )
            written.scale, rule = scale, replace(rule, weight=int(found["whole"]))
        elif found["rate"]:
            rule = replace(rule, value=_rate(found["rate"], line, part.start()))
        else:
            rule = replace(rule, flagged=not found["no"])
    return rule


def _rate(text: str, line: _Line, offset: int) -> float:
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise line.mistake("extras", f"a rate is from 0 to 1, as in 0.3 or 30%, not {text}.", offset)
    return rate


def _conditions(line: _Line, read: Callable[[str], list[Condition]]) -> tuple[Condition, ...]:
    """Each is read alone, so that a mistake can be placed."""
    conditions: list[Condition] = []
    start, premise = line.found.start("premise"), line.part("premise")
    # Only a set's braces may hold the word AND.
    masked = re.sub(
        r"\{[^}]*\}", lambda members: "_" * len(members[0]), line.found.string[start : start + len(premise)]
    )
    for part in re.finditer(r"(?i)(?:^|\sAND\s+)((?:(?!\sAND\s).)*)", masked):
        try:
            conditions += read(premise[slice(*part.span(1))])
        except InputError as error:
            cause, at = str(error), re.search(r"character (\d+) is unexpected, at (.*)\. Write", str(error))
            cause = f"{at[2]} is unexpected. {_EXAMPLE}" if at else cause.replace("the formula", "the rule")
            cause = f"the condition ends too early. {_EXAMPLE}" if cause.startswith("Cannot read") else cause
            raise line.mistake("premise", cause, part.start(1) + (int(at[1]) - 1 if at else 0)) from None
    return tuple(conditions)


def _flattened(formula: Formula, table: DecisionTable) -> list[Condition]:
    if isinstance(formula, Junction) and formula.every:
        return [condition for part in formula.parts for condition in _flattened(part, table)]
    if not isinstance(formula, Literal) or formula.negated or formula.operators:
        raise InputError(
            "a rule joins its conditions with AND alone. Write a rule for each alternative, and != for NOT."
        )
    if formula.atom.attribute == table.decision.name:
        raise InputError(f"a condition cannot read the target {table.decision.name!r}.")
    return [formula.atom]
