"""Where questions come from. The inbox reaches a run only through a source."""
