"""One class for each type of input."""
