"""Which email addresses are known to be their account's own. Only those can reset a password."""

from django.conf import settings
from django.contrib.auth.models import User  # noqa: TID251
from django.core import signing
from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from hitl_site.models import Address
from workflows.errors import Invalid

SALT = "hitl-desk.address"


def known_of(user: User) -> Address:
    return Address.objects.filter(user=user).first() or Address(user=user)


def is_confirmed(user: User) -> bool:
    return bool(user.email) and Address.objects.filter(user=user, confirmed=user.email).exists()


def trust(user: User) -> None:
    """The account's address came from an operator, an admin, the provider or a link."""
    Address.objects.update_or_create(user=user, defaults={"confirmed": user.email, "wanted": ""})


def want(user: User, address: str) -> None:
    """Note the address that they have asked for. Links to any other stop working."""
    Address.objects.update_or_create(user=user, defaults={"wanted": address})


def proof_for(user: User, address: str) -> str:
    return signing.dumps([user.pk, address], salt=SALT)


@transaction.atomic
def confirm(user: User, proof: str) -> None:
    try:
        user_id, address = signing.loads(proof, salt=SALT, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        user_id = address = None
    known = known_of(user)
    if user_id == user.pk and address == user.email == known.confirmed:
        return  # The link was opened a second time.
    if (user_id, address) != (user.pk, known.wanted):
        raise Invalid(
            _("This link is out of date, or for another account. Ask for one on your account page.")
        )
    user.email = address
    user.save(update_fields=["email"])
    trust(user)
    audit.record("account.mail_confirmed", user, data={"email": address})
