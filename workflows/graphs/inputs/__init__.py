"""What a graph takes as input: its schema, its checks and its types."""
