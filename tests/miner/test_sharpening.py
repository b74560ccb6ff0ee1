"""A vote's cuts move to the borders that the raw values show."""

import numpy as np
import polars as pl
import pytest

from miner import RuleClassifier, tuning


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_vote_finds_borders_that_lie_between_its_cuts(n_classes, monkeypatch):
    rng = np.random.default_rng(n_classes)
    frame = pl.DataFrame({name: rng.random(40_000) for name in "xy"})
    x, y = frame.to_numpy().T
    truth = ((x >= 0.3137) & (y < 0.7219)) + (x >= 0.8462) * (n_classes - 2)
    labels = np.where(rng.random(frame.height) < 0.05, rng.integers(n_classes, size=frame.height), truth)

    def errors():
        model = RuleClassifier(preset="accurate").fit(frame[:20_000], labels[:20_000])
        return np.count_nonzero(model.predict(frame[20_000:]) != truth[20_000:])

    sharp = errors()
    monkeypatch.setattr(tuning, "SHARPENING_WEIGHT", np.inf)
    assert sharp <= 10 and 2 * sharp < errors()
