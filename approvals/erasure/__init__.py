"""Erases a person's data, or that of old runs. Who decided, when and how is kept."""
