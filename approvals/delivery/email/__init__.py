"""Sends notices by mail."""
