"""Stage 6: what is counted on the whole table, and what the user is told."""
