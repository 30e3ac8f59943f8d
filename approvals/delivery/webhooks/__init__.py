"""Sends signed events to other systems."""
