"""Times scikit-rough's greedy reduct search on a saved table. It runs in scikit-rough's own environment."""

import json
import sys

import numpy as np
from skrough.algorithms.reducts import get_approx_reduct_greedy_heuristic
from skrough.disorder_measures import gini_impurity

from benchmarks.timing import seconds

if __name__ == "__main__":
    cells = np.load(sys.argv[1])
    x, y = cells[:, :-1].copy(order="F"), cells[:, -1].copy()

    def search(rows: int | None = None) -> None:
        # This epsilon was chosen knowing the noise.
        get_approx_reduct_greedy_heuristic(x[:rows], y[:rows], gini_impurity, epsilon=0.25)

    search(10_000)
    print(json.dumps({"seconds": seconds(search, enough=10)}))
