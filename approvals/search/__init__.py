"""One search for every list. docs/architecture.md says how its parts fit."""
