"""Measurements that anyone can repeat. They run from a checkout."""
