"""Loads users' graphs, and finds out what they take and what they are made of."""
