"""What templates load: `desk` for icons, money, times and regions, and `details` for values."""
