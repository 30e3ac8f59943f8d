"""Order rules, customers' history, and how each order is judged by them."""
