"""The five models: worked values, and the 40 cells of D'eer, Verbiest, Cornelis and Godo's table of properties."""

from itertools import product

import numpy as np
import polars as pl
import pytest

from miner.options.fuzzy import ModelOptions
from miner.workbench.fuzzy.approximations import fuzzy_approximations
from miner.workbench.fuzzy.connectives import IMPLICATORS, S_IMPLICATORS, T_NORMS, named_weights, quantifier
from miner.workbench.fuzzy.models import MODELS

THREE = [[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]]
HALF = [[1, 0.5], [0.5, 1]]
ONES = np.ones((11, 11))
TENTHS = np.arange(11) / 10
R_IMPLICATORS = {"min": "godel", "product": "goguen", "lukasiewicz": "lukasiewicz"}


@pytest.mark.parametrize(
    ("relation", "members", "options", "lower", "upper"),
    [
        (ONES, TENTHS, {"model": "beta-precision", "precision": 0.8}, 0.1, 0.9),
        (ONES, [0] * 11, {"model": "fvprs", "alpha": 0.1}, 0.1, 0),
        (ONES, [1] * 11, {"model": "fvprs", "alpha": 0.1}, 1, 0.9),
        (HALF, [0, 0], {"weights": "2,1"}, 1 / 6, 0),
        (HALF, [1, 1], {"weights": "2,1"}, 1, 5 / 6),
        (THREE, [1, 0.6, 0], {"model": "ic"}, [0.7, 0.5, 0], [1, 0.8, 0.3]),
        (THREE, [1, 0.6, 0], {"model": "beta-precision", "precision": 0.5}, [0.8, 0.6, 1], [1, 0.8, 0.1]),
        (THREE, [1, 0.6, 0], {"model": "fvprs", "alpha": 0.2}, [0.8, 0.6, 0.2], [0.8, 0.6, 0.1]),
        (THREE, [1, 0.6, 0], {"model": "vqrs"}, [0.8228, 0.5215, 0.1867], [1, 1, 0.8064]),
        (THREE, [1, 0.6, 0], {"weights": [3, 2, 1]}, [0.7833, 0.6167, 0.5], [0.6333, 0.6, 0.1833]),
        (THREE, [1, 0.6, 0], {}, [0.7833, 0.6167, 0.5], [0.6333, 0.6, 0.1833]),
        (THREE, [1, 0.6, 0], {"upper_weights": "1"}, [0.7833, 0.6167, 0.5], [1, 0.8, 0.3]),
        # In floats (1 - 0.8) * 5 is just below 1, yet one value must go.
        (np.ones((6, 6)), [0, 1, 1, 1, 1, 1], {"model": "beta-precision", "precision": 0.8}, 1, 1),
        (np.zeros((2, 2)), [0, 0.5], {"model": "vqrs"}, 1, 1),
    ],
)
def test_worked_values(relation, members, options, lower, upper):
    found = fuzzy_approximations(
        pl.DataFrame({"a": list(members)}, strict=False), membership="a", relation=relation, **options
    )
    assert found.form == "exact"
    np.testing.assert_allclose(found.rows["lower"], lower, atol=5e-5)
    np.testing.assert_allclose(found.rows["upper"], upper, atol=5e-5)


@pytest.mark.parametrize("name", T_NORMS)
def test_implicators_belong_to_their_t_norms(name):
    a, b = (grid.ravel() for grid in np.meshgrid(TENTHS, TENTHS))
    t_norm, c = T_NORMS[name], np.linspace(0, 1, 2001)
    np.testing.assert_allclose(IMPLICATORS[S_IMPLICATORS[name]](a, b), 1 - t_norm(a, 1 - b), atol=1e-12)
    residuum = [c[t_norm(x, c) <= y + 1e-12].max() for x, y in zip(a, b, strict=True)]
    np.testing.assert_allclose(IMPLICATORS[R_IMPLICATORS[name]](a, b), residuum, atol=1e-3)


def test_quantifiers_and_weights():
    np.testing.assert_allclose(quantifier(np.array([0, 0.2, 0.4, 0.6, 0.8, 1]), 0.2, 1), [0, 0, 1 / 8, 0.5, 7 / 8, 1])
    for name, parts in {"exponential": (4, 2, 1), "inverse": (6, 3, 2), "equal": (1, 1, 1)}.items():
        np.testing.assert_allclose(named_weights(name, 3), np.divide(parts, sum(parts)))


class Approximations:
    """A model on one relation, whose cell [y, x] is R(y, x)."""

    def __init__(self, model, relation, **options):
        self.name, self.options, self.relation = model, options, np.array(relation, float)
        self.model = MODELS[model](ModelOptions(**options))

    def lower(self, members):
        return self.model.lower(self.relation.T, np.array(members, float))

    def upper(self, members):
        return self.model.upper(self.relation.T, np.array(members, float))

    def on(self, relation):
        return Approximations(self.name, relation, **self.options)


def equal(a, b):
    return np.allclose(a, b, rtol=0, atol=1e-8)


def below(a, b):
    return bool((a <= b + 1e-8).all())


def fixes(m, members):
    return equal(m.lower(members), members) and equal(m.upper(members), members)


# Each takes a model, two fuzzy sets, and a relation that is at least the model's.
PROPERTIES = {
    "D": lambda m, a, b, r: equal(m.lower(a), 1 - m.upper(1 - a)),
    "INC": lambda m, a, b, r: below(m.lower(a), a) and below(a, m.upper(a)),
    "MC": lambda m, a, b, r: all(below(f(a), f(np.maximum(a, b))) for f in (m.lower, m.upper)),
    "MR": lambda m, a, b, r: below(m.on(r).lower(a), m.lower(a)) and below(m.upper(a), m.on(r).upper(a)),
    "IU": lambda m, a, b, r: all(
        equal(f(g(a, b)), g(f(a), f(b))) for f, g in ((m.lower, np.minimum), (m.upper, np.maximum))
    ),
    "ID": lambda m, a, b, r: all(equal(f(f(a)), f(a)) for f in (m.lower, m.upper)),
    "VU": lambda m, a, b, r: fixes(m, 0 * a) and fixes(m, 0 * a + 1),
    "CC": lambda m, a, b, r: fixes(m, 0 * a + a[0]),
}
TABLE = {
    # Y always, P under conditions, N not in general: for IC, beta-precision, FVPRS, VQRS and OWA.
    "D": "PPPNP",
    "INC": "PNNNN",
    "MC": "YYYYY",
    "MR": "YYYNY",
    "IU": "YNYNN",
    "ID": "PNPNN",
    "VU": "PNNPN",
    "CC": "PNNNN",
}
CELLS = [(name, model, mark) for name, marks in TABLE.items() for model, mark in zip(MODELS, marks, strict=True)]


def cells(marks):
    return pytest.mark.parametrize(("name", "model"), [cell[:2] for cell in CELLS if cell[2] in marks])


def random_case(rng, name, model):
    """Any relation and parameters that meet the property's conditions."""
    n = rng.integers(2, 8)

    def degrees(*shape):
        return rng.integers(0, 11, shape) / 10 if rng.random() < 0.5 else rng.random(shape)

    relation, t_norm, start = degrees(n, n), str(rng.choice(list(T_NORMS))), rng.random(2) * 0.5
    options = {
        "t_norm": t_norm,
        "implicator": str(rng.choice(list(IMPLICATORS))),
        "precision": rng.random(),
        "precision_t_norm": str(rng.choice(list(T_NORMS))),
        "alpha": rng.random() * 0.99,
        "lower_quantifier": [start[0], start[0] + 0.5],
        "upper_quantifier": [start[1], start[1] + 0.3],
        "weights": list(rng.random(n)),
        "upper_weights": list(rng.random(n)),
    }
    if name == "D":
        options |= {"upper_weights": None} | ({"t_norm": "induced"} if rng.random() < 0.5 else {"implicator": "auto"})
    if name in ("INC", "CC", "ID"):
        np.fill_diagonal(relation, 1)
    if name == "VU":
        relation[rng.integers(0, n, n), np.arange(n)] = 1
    if name == "ID":
        options["implicator"] = "auto" if model == "ic" and rng.random() < 0.5 else R_IMPLICATORS[t_norm]
        for k in range(n):
            relation = np.maximum(relation, T_NORMS[t_norm](relation[:, [k]], relation[[k]]))
    return Approximations(model, relation, **options), degrees(n), degrees(n), np.maximum(relation, degrees(n, n))


@cells("YP")
def test_property_holds(name, model):
    rng = np.random.default_rng(0)
    for _ in range(150):
        case = random_case(rng, name, model)
        assert PROPERTIES[name](*case), (case[0].options, case[0].relation, case[1:])


ALIKE, APART = np.ones((2, 2)), np.eye(2)
CHAIN = [[1, 1, 0], [1, 1, 1], [0, 1, 1]]
# A relation, two sets and parameters. Those of the N cells meet every condition that the table names.
COUNTEREXAMPLES = {
    ("D", "vqrs"): (ALIKE, [1, 0], [0, 0], {"lower_quantifier": "0.2,1", "upper_quantifier": "0.1,0.6"}),
    ("INC", "beta-precision"): (ONES, TENTHS, TENTHS, {"precision": 0.8}),
    ("INC", "fvprs"): (APART, [0, 1], [0, 0], {}),
    ("INC", "vqrs"): (ALIKE, [1, 0], [0, 0], {}),
    ("INC", "owa"): (ALIKE, [1, 0], [0, 0], {}),
    ("MR", "vqrs"): (APART, [1, 0], [0, 0], {}),
    ("IU", "beta-precision"): (np.ones((3, 3)), [0, 1, 1], [1, 0, 1], {"precision": 0.5}),
    ("IU", "vqrs"): (ALIKE, [1, 0], [0, 1], {}),
    ("IU", "owa"): (ALIKE, [1, 0], [0, 1], {}),
    ("ID", "beta-precision"): (THREE, [1, 0.6, 0], [0, 0, 0], {"precision": 0.5}),
    ("ID", "vqrs"): (ALIKE, [1, 0], [0, 0], {}),
    ("ID", "owa"): (HALF, [0, 0], [0, 0], {}),
    ("VU", "beta-precision"): (np.eye(3), [0, 0, 0], [0, 0, 0], {"precision": 0.5}),
    ("VU", "fvprs"): (ALIKE, [0, 0], [0, 0], {}),
    ("VU", "owa"): (HALF, [0, 0], [0, 0], {}),
    ("CC", "beta-precision"): (APART, [0.5, 0.5], [0, 0], {"precision": 0.3}),
    ("CC", "fvprs"): (ALIKE, [0.05, 0.05], [0, 0], {}),
    ("CC", "vqrs"): (ALIKE, [0.5, 0.5], [0, 0], {}),
    ("CC", "owa"): (APART, [0.5, 0.5], [0, 0], {}),
    # The P cells, each without its condition.
    **{
        ("D", model): (HALF, [0.3, 0.8], [0, 0], {"t_norm": "min", "implicator": "godel"})
        for model in MODELS
        if model != "vqrs"
    },
    ("INC", "ic"): (0.5 * APART, [1, 0], [0, 0], {}),
    ("ID", "ic"): (CHAIN, [1, 1, 0], [0, 0, 0], {}),
    ("ID", "fvprs"): (CHAIN, [1, 1, 0], [0, 0, 0], {}),
    # The paper asks for max R(x, y) = 1 over y, which this has. The condition must be on R(y, x).
    ("VU", "ic"): ([[1, 0], [1, 0]], [0, 0], [0, 0], {}),
    ("VU", "vqrs"): ([[1, 0], [1, 0]], [0, 0], [0, 0], {}),
    ("CC", "ic"): (0.5 * APART, [0.3, 0.3], [0, 0], {}),
}


@cells("NP")
def test_property_fails_in_general(name, model):
    relation, a, b, options = COUNTEREXAMPLES[name, model]
    approximations = Approximations(model, relation, **options)
    assert not PROPERTIES[name](approximations, np.array(a, float), np.array(b, float), np.ones((len(a), len(a))))


def test_the_table_has_every_cell():
    assert [cell[:2] for cell in CELLS] == list(product(PROPERTIES, ("ic", "beta-precision", "fvprs", "vqrs", "owa")))
