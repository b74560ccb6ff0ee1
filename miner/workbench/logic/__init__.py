"""Operator rough logic: formulas graded on a table, and their consequences by resolution."""
