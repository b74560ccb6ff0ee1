"""Jobs: their state in the store, and the code that runs them, in a worker or in the command itself."""
