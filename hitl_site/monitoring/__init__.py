"""Probes, metrics, and the answer to give while the database is down."""
