"""Puts values into shape for pages and mail. Nothing here changes anything."""
