"""Fuzzy-rough sets: rows are similar to a degree, so continuous columns need no bins."""
