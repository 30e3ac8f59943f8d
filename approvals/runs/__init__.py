"""Runs as people meet them: their actions, outcomes, imports, forks and timelines."""
