"""Composes the product: settings, routes, commands and accounts."""
