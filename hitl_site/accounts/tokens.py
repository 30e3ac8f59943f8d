"""Issues API tokens, and finds the account behind one."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta

from django.contrib.auth.models import User  # noqa: TID251
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from hitl_site.models import Token
from workflows.db import clock, disk
from workflows.db.compiled import compiled
from workflows.errors import Invalid
from workflows.lib.values import column_text

FORMAT = re.compile(r"hitl_[A-Za-z0-9_-]{43}")
PREFIX_LENGTH = 12
MAX_NAME_LENGTH = 100
MOST_DAYS = 3650
# Finer than this, and every read would queue for SQLite's one write lock.
LAST_USE_PRECISION = timedelta(minutes=5)


def issue_token(
    user: User, name: str = "", *, scope: str = Token.Scope.FULL, expires_at: datetime | None = None
) -> str:
    """The new token's text, which cannot be had again."""
    if column_text(name, MAX_NAME_LENGTH) != name:
        message = _("A token's name is at most %(most)d characters of text.")
        raise Invalid(message % {"most": MAX_NAME_LENGTH})
    text = f"hitl_{secrets.token_urlsafe(32)}"
    limits = {"scope": scope, "expires_at": expires_at}
    prefix, digest = text[:PREFIX_LENGTH], digest_of(text)
    Token.objects.create(user=user, name=name, prefix=prefix, digest=digest, **limits)
    return text


def account_for(text: str) -> User | None:
    return token.user if (token := use_token(text)) else None


def use_token(text: str) -> Token | None:
    if not FORMAT.fullmatch(text):
        return None
    if not (found := _usable(digest=digest_of(text))) or found[0].has_expired:
        return None
    token, now = found[0], clock.now()
    is_stale = token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION
    # On a full disk, reading must go on working.
    if is_stale and not disk.shortage():
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def is_token_of(user: User, text: str) -> bool:
    """Unlike `use_token`, this does not count as a use."""
    return bool(FORMAT.fullmatch(text)) and any(
        token.user == user for token in _usable(digest=digest_of(text))
    )


@compiled
def _usable(*, digest: str) -> QuerySet[Token]:
    tokens = Token.objects.select_related("user").defer("created_at", "user__date_joined")
    return tokens.filter(digest=digest, user__is_active=True).order_by()


def digest_of(text: str) -> str:
    """For long random secrets. They cannot be guessed, so a slow, salted hash would add nothing."""
    return hashlib.sha256(text.encode()).hexdigest()
