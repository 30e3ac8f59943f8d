"""The regions, by page. Importing a module registers its regions."""

from approvals.live.regions import diagram, history, imports, inbox, item, navigation, runs

__all__ = ["diagram", "history", "imports", "inbox", "item", "navigation", "runs"]
