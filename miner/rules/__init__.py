"""Stage 5: from granules to a few rules, or to a weighted vote of many."""
