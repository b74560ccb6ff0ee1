"""Stage 1: a frame becomes a decision table, with a role for each column, and samples are drawn from it."""
