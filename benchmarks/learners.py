"""roughmine and its peers behind one interface. Each has its default settings unless said otherwise."""

import os
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jpype
import numpy as np
import polars as pl
from c50py import C5RulesClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from miner import RuleClassifier
from miner.kernels import Array

warnings.filterwarnings("ignore", "The least populated class")


@dataclass(frozen=True)
class Size:
    """Deciding rules, their conditions, and their conditions with every member of a value set counted."""

    rules: int
    conditions: int
    members: int


class Learner:
    """Holds a table in the form that the learner wants, so that converting it is never timed."""

    name: str

    def __init__(self, frame: pl.DataFrame) -> None:
        self.X: Any = self.convert(frame.drop("class"))
        self.y = frame["class"].rank("dense").cast(pl.Int64).to_numpy() - 1
        self.model: Any = None

    def convert(self, frame: pl.DataFrame) -> Any:
        return frame

    def new(self) -> Any:
        raise NotImplementedError

    def rows(self, rows: Array) -> Any:
        return self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]

    def fitter(self, rows: Array) -> Callable[[], object]:
        """A call that fits on these rows and does nothing else."""
        X, y = self.rows(rows), self.y[rows]
        self.model = self.new()
        return lambda: self.model.fit(X, y)

    def predict(self, rows: Array) -> Array:
        return np.asarray(self.model.predict(self.rows(rows)))

    def accuracy(self, rows: Array) -> float:
        return float(100 * (self.predict(rows) == self.y[rows]).mean())

    def size(self) -> Size | None:
        return None


def _size(rules: Sequence[Sequence[int]]) -> Size:
    """From the number of members in each condition of each rule."""
    return Size(len(rules), sum(map(len, rules)), sum(map(sum, rules)))


class Roughmine(Learner):
    name = "roughmine"

    def new(self) -> Any:
        return RuleClassifier()

    def size(self) -> Size:
        rules = self.model.model_.deciding
        return _size([[len(c.values) or 1 for c in r.conditions for _ in range(c.length)] for r in rules])


class Short(Roughmine):
    name = "roughmine short"

    def new(self) -> Any:
        return RuleClassifier(preset="short")


class Accurate(Roughmine):
    name = "roughmine accurate"

    def new(self) -> Any:
        return RuleClassifier(preset="accurate")


class C50(Learner):
    name = "c50py"

    def convert(self, frame: pl.DataFrame) -> Any:
        return frame.to_pandas()

    def new(self) -> Any:
        return C5RulesClassifier()

    def size(self) -> Size:
        rules = self.model.rules_
        return _size([[len(c.value) if isinstance(c.value, frozenset) else 1 for c in r.conditions] for r in rules])


class Boosting(Learner):
    name = "HistGradientBoosting"

    def convert(self, frame: pl.DataFrame) -> Any:
        filled = frame.select(column for column in frame if column.count())
        return filled.to_pandas().astype(dict.fromkeys(filled.select(pl.col(pl.String)).columns, "category"))

    def new(self) -> Any:
        return HistGradientBoostingClassifier(random_state=0)


class Cart(Learner):
    """A tree of at most 64 leaves."""

    name = "CART"

    def convert(self, frame: pl.DataFrame) -> Any:
        text = frame.select(pl.col(pl.String)).columns
        return (frame.to_dummies(text) if text else frame).cast(pl.Float32).to_numpy()

    def new(self) -> Any:
        return DecisionTreeClassifier(max_leaf_nodes=64, ccp_alpha=0.001, random_state=0)

    def size(self) -> Size:
        tree = getattr(self.model, "best_estimator_", self.model).tree_
        depths = tree.compute_node_depths()[tree.children_left < 0] - 1
        return _size([[1] * depth for depth in depths])


class PrunedCart(Cart):
    """A tree pruned by inner cross-validation."""

    def new(self) -> Any:
        alphas = [0.0, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03]
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        return GridSearchCV(DecisionTreeClassifier(random_state=0), {"ccp_alpha": alphas}, cv=folds)


@cache
def _weka() -> Any:
    # In this process, so that the JVM's start is not timed and its compiler can warm up.
    jpype.startJVM("-XX:+UseSerialGC", "-Xmx6g", classpath=[os.environ["WEKA_JAR"]])
    return jpype.JPackage("weka")


class Weka(Learner):
    def __init__(self, frame: pl.DataFrame) -> None:
        super().__init__(frame)
        coded = self.X.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64)
        self.cells = np.column_stack([coded.to_numpy(), self.y])
        levels = [c.drop_nulls().n_unique() if c.dtype == pl.String else None for c in self.X]
        kinds = ["numeric" if not n else "{" + ",".join(map(str, range(n))) + "}" for n in (*levels, self.y.max() + 1)]
        self.header = "\n".join(["@relation t", *(f"@attribute a{i} {k}" for i, k in enumerate(kinds)), "@data"])

    def rows(self, rows: Array) -> Any:
        core = _weka().core
        instances = core.Instances(jpype.JClass("java.io.StringReader")(self.header))
        instances.setClassIndex(instances.numAttributes() - 1)
        for cells in jpype.JArray.of(self.cells[rows]):
            instances.add(core.Instance(1.0, cells))
        return instances

    def fitter(self, rows: Array) -> Callable[[], object]:
        instances = self.rows(rows)
        self.model = getattr(_weka().classifiers.rules, self.name)()
        return lambda: self.model.buildClassifier(instances)

    def predict(self, rows: Array) -> Array:
        instances = self.rows(rows)
        return np.array([self.model.classifyInstance(instances.instance(i)) for i in range(len(rows))])

    def size(self) -> Size:
        blocks = str(self.model.toString()).split("\n" if self.name == "JRip" else "\n\n")
        lengths = [len(re.findall(r"a\d+ (?:[<>]=?|=) ", block)) for block in blocks]
        return _size([[1] * length for length in lengths if length])


class JRip(Weka):
    name = "JRip"


class Part(Weka):
    name = "PART"
