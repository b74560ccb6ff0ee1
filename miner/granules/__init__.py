"""Stage 3: equivalence classes, and the dependency of the decision on them."""
