"""The classic rough-set rule sets, and those of the dominance approach."""
