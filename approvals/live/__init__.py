"""The parts of pages that keep themselves up to date. Importing a module registers its regions."""

from approvals.live import batches, history, inbox, picture, queue, runs, shell

__all__ = ["batches", "history", "inbox", "picture", "queue", "runs", "shell"]
