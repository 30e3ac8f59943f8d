"""What the site itself stores: API tokens, and how far the demo has been set up."""

from django.conf import settings
from django.db import models

from workflows.db import clock


class Token(models.Model):
    """An API token. Only its digest is kept, so a copy of the database lets nobody in."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    # Enough of its start for a person to tell it from their others.
    prefix = models.CharField(max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=clock.now, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-created_at", "-id"]

    def __str__(self) -> str:
        return f"{self.name} {self.prefix}…".strip()


class DemoPart(models.Model):
    """A part of the demo that has been added, so that it does not come back once deleted."""

    name = models.CharField(max_length=255, primary_key=True)

    def __str__(self) -> str:
        return self.name
