"""Reads a graph's source for uses of `interrupt()` that would go wrong."""
