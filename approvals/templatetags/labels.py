"""Keys, nodes, workflows and a run's error, in the reader's words."""

import re

from django import template
from django.template import Context
from django.utils.translation import gettext_lazy

from workflows.models import Run
from workflows.phrases import phrasebook_of
from workflows.reasons import REASONS
from workflows.values import column_text

register = template.Library()

IDENTIFIER = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
MIDDLEWARE_NODES = {
    "HumanInTheLoopMiddleware.after_model": gettext_lazy("Tool review"),
    "ReviewResults.before_model": gettext_lazy("Result review"),
    "ToolGuard.after_model": gettext_lazy("Tool guard"),
}
ACRONYMS = {"id", "url", "sku", "ip", "api", "sql", "vat"}


@register.filter
def label(key: object) -> str:
    """`unit_price` reads as "Unit price". Any other spelling is left as it is."""
    text = column_text(str(key))
    if text in MIDDLEWARE_NODES:
        return str(MIDDLEWARE_NODES[text])
    if not IDENTIFIER.fullmatch(text):
        return text or '""'
    words = " ".join(word.upper() if word in ACRONYMS else word for word in text.split("_"))
    return words[0].upper() + words[1:]


@register.filter
def said(text: str, workflow: str) -> str:
    """In the reader's language, if it is one of the workflow's known phrases."""
    return phrasebook_of(workflow).say(text)


@register.filter
def workflow_label(workflow: str) -> str:
    return said(label(workflow), workflow)


@register.simple_tag(takes_context=True)
def node_label(context: Context, node: str) -> str:
    """For a node of the item or the run that the template shows."""
    shown = context.get("approval") or context.get("run")
    return said(label(node), shown.workflow if shown else "")


@register.filter
def explained(error: str, status: str) -> str:
    """A run's error in the reader's language. That of a cancelled run is someone's own words."""
    return REASONS.say(error) if status.removeprefix("run.") in Run.STUCK else error
