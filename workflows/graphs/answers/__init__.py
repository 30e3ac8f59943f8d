"""Reads a node's source to learn which answers it expects. None of the user's code is run."""
