"""Accounts: their roles, and the language and time zone in which they read."""
