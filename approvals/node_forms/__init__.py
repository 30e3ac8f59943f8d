"""The buttons or fields that admins define for a node, in place of those that we would give it."""
