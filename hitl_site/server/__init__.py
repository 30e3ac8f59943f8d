"""What `hitl serve` runs: Daphne, our request handler, and the steps before it listens."""
