import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import miner
from benchmarks.generators import planted_rules
from miner import DensityDiscretiser, ReductSelector, RuleClassifier, RuleRegressor

PLANTED = planted_rules(3000, columns=12)
X, Y = PLANTED.drop("class"), PLANTED["class"]


def shop(n=500):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"age": rng.integers(18, 80, n), "plan": rng.choice(["a", "b", "c"], n), "spend": rng.random(n)}
    ).with_columns(left=pl.when(pl.col("age") < 40, pl.col("plan") == "b").then(pl.lit("yes")).otherwise(pl.lit("no")))
    return frame.with_columns(frame["plan"].scatter(range(0, n, 25), None), frame["spend"].scatter([3], None))


@parametrize_with_checks(
    [RuleClassifier(), RuleClassifier(preset="accurate"), RuleRegressor(), DensityDiscretiser(), ReductSelector()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("preset", ["short", "accurate"])
def test_every_kind_of_input_gives_the_rules_of_mine(preset):
    frame = shop()
    expected = miner.mine(frame, target="left", preset=preset)
    pandas = frame.to_pandas()
    for table in (
        frame,
        pandas,
        pandas.astype(object),
        pandas.astype({"plan": "category"}),
        pandas.convert_dtypes(),
    ):
        features = table[["age", "plan", "spend"]]
        model = pickle.loads(pickle.dumps(RuleClassifier(preset=preset).fit(features, table["left"])))
        assert model.rules_.equals(expected.rules)
        assert list(model.predict(features)) == expected.predict(frame)["prediction"].to_list()
    array = frame.drop("left").to_numpy()
    model = RuleClassifier(preset=preset).fit(array, frame["left"].to_numpy())
    assert model.rules_["strength"].equals(expected.rules["strength"])


def test_probabilities_are_calibrated():
    test = planted_rules(5000, seed=1, columns=12)
    probabilities = RuleClassifier().fit(X, Y).predict_proba(test.drop("class"))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1).mean() == pytest.approx(
        (probabilities.argmax(axis=1) == test["class"].to_numpy()).mean(), abs=0.02
    )


def test_a_value_of_the_wrong_type_is_named():
    frame = shop()
    model = RuleClassifier().fit(frame.drop("left"), frame["left"])
    with pytest.raises(ValueError, match=r"'age' holds text values such as '.* years', but the rules need number"):
        model.predict(frame.drop("left").with_columns(pl.col("age").cast(pl.String) + " years"))
    assert set(model.predict(frame.drop("left").with_columns(age=None, plan=float("nan")))) == {"no"}


def test_pandas_own_types():
    x = pd.Series(np.arange(200.0))
    y = pd.cut(x, [-1, 79, 200])
    days = (np.datetime64("2024-01-01", "s") + np.arange(200) * 86_400)[:, None]
    holed = x.astype("Float64").mask(x == 5).to_frame().assign(z=pd.array([1] * 200)).to_numpy(object)
    for table in (pd.cut(x, 5).to_frame("x"), x.astype(pd.SparseDtype(float)).to_frame("x"), days, holed):
        assert RuleClassifier().fit(table, y).score(table, y.astype(str)) > 0.99
    with pytest.warns(UserWarning, match="cannot compare the values of wait"):
        model = RuleClassifier().fit(pd.DataFrame({"wait": [[n] for n in x]}), y)
    assert "Set aside wait" in model.notices_[0]
    with pytest.raises(ValueError, match="mixes text"):
        RuleClassifier().fit(days, np.array([1, "a"] * 100, object))


def test_the_selector_keeps_the_reduct_as_the_same_kind_of_table():
    frame = shop()
    for table in (frame, frame.to_pandas()):
        features = table[["age", "plan", "spend"]]
        selector = ReductSelector().fit(features, table["left"])
        kept = selector.transform(features)
        assert type(kept) is type(table)
        assert list(kept.columns) == list(selector.get_feature_names_out()) == ["age", "plan"]


def test_the_discretiser_codes_by_its_cuts():
    frame = shop()
    coder = DensityDiscretiser(cuts={"spend": [0.5]}).fit(frame.drop("left"), frame["left"])
    assert coder.cuts_ == {"age": [40], "spend": [0.5]}
    new = pd.DataFrame({"age": [39, 40, None], "plan": ["c", "new", None], "spend": [0.5, -9, np.nan]})
    assert coder.transform(new).tolist() == [[0, 2, 1], [1, -1, 0], [-1, -1, -1]]


def test_pipelines_and_searches():
    assert cross_val_score(make_pipeline(ReductSelector(), RuleClassifier()), X, Y, cv=3).mean() > 0.9
    linear = make_pipeline(DensityDiscretiser(), OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    assert cross_val_score(linear, X.to_numpy(), Y.to_numpy(), cv=3).mean() > 0.7
    search = GridSearchCV(RuleClassifier(), {"max_length": [1, 3]}, cv=2).fit(X.to_pandas(), Y.to_numpy())
    assert search.best_params_ == {"max_length": 3}


def test_mining_never_imports_scikit_learn():
    script = "import sys, service.cli, service.client, miner.methods; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
