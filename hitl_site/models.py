"""What the site itself stores: how people sign in, API tokens, and the demo's progress."""

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.db import clock
from workflows.fields import JSONText, SecretText


class Token(models.Model):
    """An API token. Only its digest is kept, so a copy of the database lets nobody in."""

    class Scope(models.TextChoices):
        FULL = "full", _("All that you may do")
        START = "start", _("Start runs and read, but never decide")

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    # Enough of its start for a person to tell it from their others.
    prefix = models.CharField(max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.FULL)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at", "-id"]

    def __str__(self) -> str:
        return f"{self.name} {self.prefix}…".strip()

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now()

    @property
    def is_limited(self) -> bool:
        return self.scope != self.Scope.FULL


class Identity(models.Model):
    """Who an account is at the single sign-on provider. Such an account has no password."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    issuer = models.TextField()
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]

    def __str__(self) -> str:
        return self.subject


class Address(models.Model):
    """What is known of an account's email address."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    # The account's address is confirmed while it is the same as this.
    confirmed = models.EmailField(blank=True)
    # One that was asked for. It takes effect once its link is opened.
    wanted = models.EmailField(blank=True)
    # When the latest links were mailed, in seconds since 1970.
    mailed_at = JSONText(default=list)

    def __str__(self) -> str:
        return self.confirmed


class SecondFactor(models.Model):
    """An authenticator app (RFC 6238), with codes for when it is lost."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    secret = SecretText()
    # The 30-second step of the last code taken, so that no code works twice.
    last_step = models.BigIntegerField()
    # The digests of the unused recovery codes.
    recovery = JSONText(default=list)
    wrong_codes = models.PositiveSmallIntegerField(default=0)
    paused_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.user)


class DemoPart(models.Model):
    """A part of the demo that has been added, so that it does not come back once deleted."""

    name = models.CharField(max_length=255, primary_key=True)

    def __str__(self) -> str:
        return self.name
