"""What graphs keep in LangGraph's store. `workflows.store` reads and writes these rows."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.db import clock
from workflows.fields import JSONText


class StoreItem(models.Model):
    # A hash of the namespace and the key, which can be longer than an index takes.
    digest = models.CharField(max_length=64, unique=True)
    # A short hash of each label in turn, so that a range of this column holds a namespace's items
    # and those below it.
    place = models.CharField(max_length=200, db_index=True)
    namespace = JSONText()
    key = JSONText()
    # The namespace and the key as people read them.
    name = models.TextField(_("name"))
    # The value, as `workflows.checkpoints.codec` encodes it.
    data = models.BinaryField()
    # The embeddings of its indexed texts, end to end, as 32-bit floats. Each has length 1.
    vectors = models.BinaryField(null=True)
    dimensions = models.PositiveIntegerField(default=0)
    ttl_minutes = models.FloatField(null=True, blank=True)
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True, db_index=True)
    created_at = models.DateTimeField(_("created at"), default=clock.now)
    updated_at = models.DateTimeField(_("updated at"), default=clock.now)

    class Meta:
        verbose_name = _("store item")
        verbose_name_plural = _("store items")

    def __str__(self) -> str:
        return self.name
