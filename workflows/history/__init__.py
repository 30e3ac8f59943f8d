"""A run's past, read from its checkpoints alone, whatever became of the graph's code."""
