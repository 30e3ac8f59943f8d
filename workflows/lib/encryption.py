"""Encrypts the secrets that are stored in the database, with Fernet."""

import base64
import functools

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac

from workflows import conf

PREFIX = "encrypted:"
# Stored secrets depend on this text, so it must stay.
SALT = "hitl-desk.secrets"


class Locked(str):
    """A stored secret that none of our keys opens. It is stored again as it is."""


def encrypt(text: str) -> str:
    if isinstance(text, Locked):
        return str(text)
    return PREFIX + _cipher(_keys()).encrypt(text.encode()).decode()


def decrypt(stored: str) -> str:
    """Text that was stored before it was encrypted comes back as it is."""
    if not is_encrypted(stored):
        return stored
    try:
        return _cipher(_keys()).decrypt(stored.removeprefix(PREFIX).encode()).decode()
    except InvalidToken:
        return Locked(stored)


def is_encrypted(stored: str) -> bool:
    # Every Fernet token starts so.
    return stored.startswith(f"{PREFIX}gAAAAA")


def _keys() -> tuple[str | bytes, ...]:
    """The first encrypts, and all of them decrypt."""
    own = conf.split_keys(conf.ENCRYPTION_KEY.value)
    return (*own, settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)


@functools.lru_cache(4)
def _cipher(keys: tuple[str | bytes, ...]) -> MultiFernet:
    digests = (salted_hmac(SALT, "", key, algorithm="sha256").digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(each)) for each in digests])
