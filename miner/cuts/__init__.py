"""Stage 2: kernel densities say where to cut each ordered column."""
