"""roughmine and its peers, side by side. Run it with benchmarks/run."""
