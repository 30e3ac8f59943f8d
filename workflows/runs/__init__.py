"""Starts runs and changes their status. `approvals.runs` decides who may."""
