"""Django forms made from JSON Schema."""

from approvals.forms.fields.base import MISSING
from approvals.forms.form import SchemaForm

__all__ = ["MISSING", "SchemaForm"]
