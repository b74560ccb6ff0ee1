"""Reading a formula that the user typed. A rule as `mine` prints it is one too."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import polars as pl
from lark import Lark, Token, Tree, UnexpectedInput

from miner.errors import InputError, require_columns
from miner.model.conditions import Condition
from miner.names import fold
from miner.tables.columns import type_of
from miner.tables.conversion import Conversion
from miner.tables.spelling import word_key
from miner.values import FLOATS, NUMBERS, family
from miner.workbench.logic.formulas import Formula, Junction, Literal, Quantified, implication, negate, prefix

MAX_CHARACTERS = 10_000
MAX_ATOMS = 200
MAX_DEPTH = 50

_GRAMMAR = r"""
?formula: some
    | some ("->" | "→") formula -> implies
    | "if"i some "then"i formula -> implies
    | "forall"i formula -> forall
    | "exists"i formula -> exists
?some: every ("or"i every)*
?every: unary ("and"i unary)*
?unary: "not"i unary -> negation
    | term "(" formula ")" -> operator
    | "(" formula ")"
    | term -> flag
    | term EQUALITY value -> equality
    | term ORDER term -> comparison
    | term ORDER term ORDER term -> between
    | term "in"i set -> member
    | term "not"i "in"i set -> non_member
    | term "is"i "null"i -> missing
    | term "is"i "not"i "null"i -> present
set: "{" value ("," value)* "}" | "(" value ("," value)* ")"
term: WORD+ | QUOTED
value: VALUE WORD* | QUOTED

EQUALITY: /==?|!=|<>/
ORDER: /<=|>=|<(?!>)|>/
WORD: /(?!['"])((?!->)[^\s(){},<>=!→])+/i
VALUE: /(?!['"])((?!->)[^\s(){},→])+/
QUOTED: /'([^']|'')*'/ | /"([^"\\]|\\.)*"/
%ignore /\s+/
"""
_CONSTANTS = {"true": Junction(True, ()), "false": Junction(False, ())}
_OPERATOR = re.compile(r"\d?(\.\d{1,9})?|\d{1,9}/0*[1-9]\d{0,8}")
# Polars and DuckDB hold no longer whole numbers or decimals.
_MOST_DIGITS = 37
_EXAMPLE = "Write it like: age < 30 and job in {clerk, 'self employed'} -> risk = high"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="formula", parser="lalr")


def parse(text: str, schema: pl.Schema, conversions: Mapping[str, Conversion] = {}) -> Formula:
    """The formula on a table with these columns."""
    if not isinstance(text, str):
        raise InputError(f"A formula is text, not {text!r}. {_EXAMPLE}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
        cause = "it ends too early" if is_cut_short else f"character {at + 1} is unexpected, at {text[at : at + 20]!r}"
        raise InputError(f"Cannot read the formula: {cause}. {_EXAMPLE}") from None
    return _Reader(text, schema, conversions).formula(tree, 0)


class _Reader:
    def __init__(self, text: str, schema: pl.Schema, conversions: Mapping[str, Conversion] = {}) -> None:
        self.text, self.schema, self.conversions, self.n_atoms = text, schema, conversions, 0
        self.spellings = {fold(name): name for name in schema}

    def formula(self, tree: Tree[Any], depth: int) -> Formula:
        if depth > MAX_DEPTH:
            raise InputError(f"The formula is nested more than {MAX_DEPTH} deep. Check its parts one by one.")
        kind, children = tree.data, tree.children
        if kind == "operator":
            return prefix(self.operator(children[0]), self.formula(children[1], depth + 1))
        if kind == "flag" and (word := self.words(children[0]).lower()) in _CONSTANTS and word not in self.spellings:
            return _CONSTANTS[word]
        if kind not in ("implies", "some", "every", "forall", "exists", "negation"):
            self.n_atoms += 1
            if self.n_atoms > MAX_ATOMS:
                raise InputError(f"The formula has more than {MAX_ATOMS} comparisons. Check its parts one by one.")
            atom = self.atom(kind, children)
            return Literal(replace(atom, reading=self.conversion(atom.attribute, atom.type).reading))
        parts = tuple(self.formula(child, depth + 1) for child in children)
        if kind == "implies":
            return implication(*parts)
        if kind in ("some", "every"):
            return Junction(kind == "every", parts)
        return negate(parts[0]) if kind == "negation" else Quantified(kind == "forall", parts[0])

    def conversion(self, name: str, type: str) -> Conversion:
        return self.conversions.get(name) or Conversion(type)

    def operator(self, term: Tree[Token]) -> Fraction:
        text = self.words(term)
        if not text or not _OPERATOR.fullmatch(text) or Fraction(text) > 1:
            raise InputError(
                f"{text!r} stands before a bracket, so it must be an operator from 0 to 1, as in 0.9 (x = 1). "
                "Put a name that has brackets in quotes."
            )
        return Fraction(text)

    def words(self, term: Any) -> str:
        first, last = term.children[0], term.children[-1]
        if first.type != "QUOTED":
            return str(self.text[first.start_pos : last.end_pos])
        if first.startswith("'"):
            return str(first[1:-1].replace("''", "'"))
        try:
            return str(json.loads(first, strict=False))
        except ValueError:
            raise InputError(f"{first} has a stray backslash. Double it, or use single quotes.") from None

    def atom(self, kind: str, children: list[Any]) -> Condition:
        if kind in ("comparison", "between"):
            return self.interval([self.words(term) for term in children[::2]], children[1::2])
        name, type = self.column(self.words(children[0]))
        if kind == "flag":
            if type != "boolean":
                raise InputError(f"{name} is not true or false, so it needs a comparison. {_EXAMPLE}")
            return Condition(name, type, "=", values=(True,))
        if kind in ("missing", "present"):
            return Condition(name, type, "is null" if kind == "missing" else "is not null")
        given = children[1].children if kind != "equality" else children[2:]
        values = tuple(dict.fromkeys(self.value(self.words(value), name, type) for value in given))
        if kind == "non_member" or children[1] in ("!=", "<>"):
            return Condition(name, type, "!=" if len(values) == 1 else "not in", values=values)
        return Condition(name, type, "=" if len(values) == 1 else "in", values=values)

    def interval(self, terms: list[str], signs: list[str]) -> Condition:
        if len({sign[0] for sign in signs}) > 1:
            raise InputError(f"The signs around {terms[1]} must point the same way, as in 18 <= age < 65.")
        place = int(len(terms) == 3 or (fold(terms[0]) not in self.spellings and fold(terms[1]) in self.spellings))
        name, type = self.column(terms[place])
        ends: dict[str, Any] = {"lo": None, "hi": None}
        for i, sign in enumerate(signs):
            is_before = i < place
            end = "lo" if is_before == (sign[0] == "<") else "hi"
            ends |= {end: self.value(terms[i if is_before else i + 1], name, type), f"{end}_closed": "=" in sign}
        return Condition.interval(name, type, **ends)

    def column(self, name: str) -> tuple[str, str]:
        name = name if name in self.schema else self.spellings.get(fold(name), name)
        require_columns([name], self.schema, "the formula names it")
        if (type := type_of(self.schema[name])) is None:
            raise InputError(f"Column {name!r} holds {self.schema[name]} values, which a formula cannot compare.")
        return name, type

    def value(self, text: str, name: str, type: str) -> Any:
        try:
            if type == "boolean":
                return {"true": True, "false": False}[text.lower()]
            conversion = self.conversion(name, type)
            if conversion.reading.has_words:
                return next((word for word in conversion.words if word_key(word) == word_key(text)), text)
            value = conversion.reading.parsed(text, type)
            if type in NUMBERS and (math.isnan(value) or (type not in FLOATS and not abs(value) < 10**_MOST_DIGITS)):
                raise ValueError
            if type == "decimal" and value.as_tuple().exponent < -_MOST_DIGITS:
                raise ValueError
        except KeyError, ValueError, ArithmeticError:
            hint = " A formula compares a column with values, not with another column." * (text in self.schema)
            raise InputError(f"{text!r} is not a {family(type)}, as column {name!r} needs.{hint}") from None
        return value
