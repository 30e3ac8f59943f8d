"""What happens to an item: it opens, is claimed, decided or undone, and falls due."""
