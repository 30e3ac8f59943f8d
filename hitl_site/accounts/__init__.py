"""Sign-in, API tokens and the account page."""
