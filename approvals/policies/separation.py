"""The desk-wide switch for separation of duties. docs/policies.md says what it does."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals import audit
from approvals.conf import POLICY_MANAGERS, SEPARATION
from approvals.models import Switch
from approvals.users import accounts
from approvals.users.receivers import tell
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.errors import Conflict


def is_on() -> bool:
    return bool(_switch())


@compiled
def _switch() -> QuerySet[Switch, str]:
    return Switch.objects.filter(name=SEPARATION).values_list("name", flat=True)


def switch(on: bool, actor: User | None) -> None:
    """Call it in a transaction."""
    if on == is_on():
        return
    if not on:
        Switch.objects.filter(name=SEPARATION).delete()
    elif accounts.active().filter(groups__name=POLICY_MANAGERS).count() < 2:
        message = _("Put two people in “%(group)s” first, or no policy could be changed again.")
        raise Conflict(message % {"group": POLICY_MANAGERS})
    else:
        Switch.objects.get_or_create(name=SEPARATION)
    audit.record("separation.on" if on else "separation.off", actor)
    tell(accounts.active().filter(is_superuser=True).values_list("pk", flat=True))
