"""One reader for each shape of payload."""
