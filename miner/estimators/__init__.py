"""scikit-learn estimators for Polars, pandas and NumPy input. They need the `sklearn` extra."""

from importlib.util import find_spec

if not find_spec("sklearn"):
    raise ImportError("The estimators need scikit-learn. Install that extra with: pip install 'roughmine[sklearn]'")
