"""The ways of signing in. A session names its backend, and the settings list those in force."""

from typing import Any

from django.contrib.auth.backends import ModelBackend


class PasswordAndCode(ModelBackend):
    """Stands in for Django's own while a second factor is required. The view asks for the code."""


class SingleSignOn(ModelBackend):
    def authenticate(self, *args: Any, **credentials: Any) -> None:
        """It takes no password: the provider says who has come."""
