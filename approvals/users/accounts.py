"""All that we need of a project's user model, besides its `groups` and `is_superuser`."""

from django.contrib.auth import get_user_model
from django.db.models import QuerySet

from workflows.db.user_model import User
from workflows.lib.values import column_text

# What the columns of decisions, comments and audit entries hold. An email address can be longer.
LONGEST_NAME = 150


def has_field(name: str) -> bool:
    return any(field.name == name for field in get_user_model()._meta.get_fields())


def everyone() -> QuerySet[User]:
    """All accounts. The default manager is avoided, as it may depend on the request's tenant."""
    return get_user_model()._base_manager.all()


def active() -> QuerySet[User]:
    return everyone().filter(is_active=True) if has_field("is_active") else everyone()


def with_email() -> QuerySet[User]:
    field = get_user_model().get_email_field_name()
    # Unlike `none()`, this filter gives SQL, which `compiled` needs.
    return active().filter(**{f"{field}__gt": ""} if has_field(field) else {"pk": None})


def name_field() -> str:
    return get_user_model().USERNAME_FIELD


def name_of(user: User) -> str:
    """The name that someone signs in with. Their decisions are signed with it."""
    return column_text(str(user.get_username()), LONGEST_NAME)


def names_of(users: QuerySet[User]) -> QuerySet[User, str]:
    return users.order_by(name_field()).values_list(name_field(), flat=True)


def email_of(user: User) -> str:
    return str(getattr(user, user.get_email_field_name()))
