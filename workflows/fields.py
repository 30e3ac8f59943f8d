"""Model fields for JSON that must come back exactly as it went in, and for secrets."""

import json
from typing import TYPE_CHECKING, Any

from django.db import models

from workflows.lib.encryption import PREFIX, decrypt, encrypt
from workflows.lib.secret_values import change_secrets
from workflows.lib.strict_json import dumps

if TYPE_CHECKING:
    Field = models.Field[Any, Any]
else:
    Field = models.Field


class JSONText(Field):
    """JSON in a text column. PostgreSQL's jsonb would reorder keys and refuse NUL."""

    empty_strings_allowed = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.update(null=True, blank=True)
        super().__init__(*args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        del kwargs["null"], kwargs["blank"]
        return name, path, args, kwargs

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else dumps(value)

    def from_db_value(self, value: str | None, *args: Any) -> Any:
        return None if value is None else json.loads(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)


class SecretsJSON(JSONText):
    """JSON whose secrets are encrypted in the database. The rest stays readable without a key."""

    def get_prep_value(self, value: Any) -> str | None:
        return super().get_prep_value(change_secrets(value, encrypt))

    def from_db_value(self, value: str | None, *args: Any) -> Any:
        found = super().from_db_value(value)
        return change_secrets(found, decrypt, True) if value and PREFIX in value else found


class SecretText(Field):
    """A text that is encrypted in the database, so no query can filter by it."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: str | None) -> str | None:
        return value and encrypt(value)

    def from_db_value(self, value: str | None, *args: Any) -> str | None:
        return value and decrypt(value)

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        return super().formfield(*args, **{"max_length": self.max_length, **kwargs})
