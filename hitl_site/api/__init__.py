"""Mounts the API's routes behind tokens."""
