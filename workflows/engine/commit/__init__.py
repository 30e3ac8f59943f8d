"""How a worker saves a run's progress, only while it holds the run's lease."""
