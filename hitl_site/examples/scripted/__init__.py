"""A stand-in for a language model, so that the bundled agents run without a key."""
