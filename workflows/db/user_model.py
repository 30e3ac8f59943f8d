"""`User`, for annotations. A project has its own model, so queries start from `get_user_model`.

That cannot be called on import: the project's models may be importing ours at that moment.
"""

from typing import TYPE_CHECKING

__all__ = ["User"]

if TYPE_CHECKING:
    from django.contrib.auth.models import User
else:
    from django.contrib.auth.base_user import AbstractBaseUser as User
