"""Policies route items to groups, and say how many people must agree and by when."""
