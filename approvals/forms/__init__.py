"""Django forms made from JSON Schema."""

from approvals.forms.form import SchemaForm
from approvals.forms.parts import MISSING

__all__ = ["MISSING", "SchemaForm"]
