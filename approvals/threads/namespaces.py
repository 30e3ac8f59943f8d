"""Which namespaces of the store a caller may use. Graphs themselves may use all."""

import functools

from django.utils.translation import gettext as _

from approvals.threads.callers import Caller
from approvals.users import accounts
from workflows.errors import Forbidden
from workflows.lib.values import column_text

Namespace = tuple[str, ...]


class Namespaces:
    def __init__(self, caller: Caller) -> None:
        self._roles = caller.roles
        self._name = accounts.name_of(caller.user) if caller.user else ""
        self._is_account = functools.cache(_is_account)

    def may_use(self, namespace: Namespace) -> bool:
        return self._roles.is_admin or self._is_own(namespace)

    def require(self, namespace: Namespace) -> None:
        if not self.may_use(namespace):
            message = _(
                "Requesters may use the namespaces that have their own name as the first or "
                "second label. The rest is for admins."
            )
            raise Forbidden(message)

    def _is_own(self, namespace: Namespace) -> bool:
        """As in ("ada", "notes") and ("notes", "ada"). One that names two accounts is nobody's."""
        labels = set(namespace[:2])
        is_named = self._roles.is_requester and self._name in labels
        return is_named and not any(map(self._is_account, labels - {self._name}))


def _is_account(name: str) -> bool:
    return accounts.everyone().filter(**{accounts.name_field(): column_text(name)}).exists()
