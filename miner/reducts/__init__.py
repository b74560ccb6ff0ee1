"""Stage 4: approximate reducts."""
