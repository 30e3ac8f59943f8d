"""What people may see of runs and do to them."""
