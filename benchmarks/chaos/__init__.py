"""Drives runs through real workers and a real server, while breaking all of them."""
