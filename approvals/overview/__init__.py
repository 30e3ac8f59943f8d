"""How much waits, and how fast and which way it is decided."""
