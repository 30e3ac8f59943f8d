"""Helpers for JSON, numbers and text. They know nothing of runs."""
