"""The answers that admins define for a node. `approvals.node_forms` saves and applies them."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from workflows.fields import JSONText


class NodeForm(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    workflow = models.CharField(_("workflow"), max_length=200)
    # Empty for the workflow's made-up questions, at whatever node.
    node = models.CharField(_("node"), max_length=200, blank=True)
    # {"answers": […]} or {"schema": {…}}.
    definition = JSONText()

    class Meta:
        ordering = ["workflow", "node"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "node"], name="one_form_for_a_node")
        ]

    def __str__(self) -> str:
        return self.name
