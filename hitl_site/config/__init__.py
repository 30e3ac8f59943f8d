"""Reads the environment's variables into Django's settings."""
