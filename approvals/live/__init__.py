"""The parts of pages that keep themselves up to date. Importing a module registers its regions."""

from approvals.live import inbox, picture, queue, runs, shell

__all__ = ["inbox", "picture", "queue", "runs", "shell"]
