"""Starts one run for each row of a file, as people really save them."""
