"""Encrypts every stored secret afresh, with the first key. The other keys can then be dropped."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Model

from workflows.db.batches import in_batches
from workflows.fields import SecretsJSON, SecretText
from workflows.lib.encryption import Locked
from workflows.lib.secret_values import secrets_in


def rekey() -> Counter[str]:
    """Counts the values that are now `encrypted`, and those left alone as they are `locked`."""
    counts = Counter[str]()
    for model, field in _fields():
        rows = model._base_manager.filter(**{f"{field.name}__isnull": False}).order_by()
        for key, value in in_batches(rows.values_list("pk", field.name)):
            if not _secrets(field, value):
                continue
            with transaction.atomic():
                # Read again under a lock, so that nobody's change is written over.
                row = rows.filter(pk=key).select_for_update(no_key=True)
                for now in row.values_list(field.name, flat=True):
                    is_locked = any(isinstance(each, Locked) for each in _secrets(field, now))
                    row.update(**{field.name: now})
                    counts["locked" if is_locked else "encrypted"] += 1
    return counts


def _secrets(field: Any, value: Any) -> list[str]:
    return [value] if isinstance(field, SecretText) else secrets_in(value)


def _fields() -> Iterator[tuple[type[Model], Any]]:
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, SecretsJSON | SecretText):
                yield model, field
