"""Words the names of fields, nodes and workflows for people."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext_lazy

from workflows.lib.phrasebook import phrasebook_of
from workflows.lib.values import column_text

IDENTIFIER = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
OWN_NAMES = {
    "HumanInTheLoopMiddleware.after_model": gettext_lazy("Tool review"),
    "ReviewResults.before_model": gettext_lazy("Result review"),
    "ToolGuard.after_model": gettext_lazy("Tool guard"),
    # Fields of the form that edits a state.
    "+calls": gettext_lazy("Calls about to run"),
    "+message": gettext_lazy("A message to add, as the user"),
}
ACRONYMS = {"id", "url", "sku", "ip", "api", "sql", "vat"}


def label(key: object) -> str:
    """`unit_price` reads as "Unit price". Any other spelling is left as it is."""
    text = column_text(str(key))
    if text in OWN_NAMES:
        return str(OWN_NAMES[text])
    if not IDENTIFIER.fullmatch(text):
        return text or '""'
    words = " ".join(word.upper() if word in ACRONYMS else word for word in text.split("_"))
    return words[0].upper() + words[1:]


def path_label(path: Sequence[str | int]) -> str:
    """A place in a JSON value, such as "Lines › #2 › Unit price"."""
    return " › ".join(f"#{part + 1}" if isinstance(part, int) else label(part) for part in path)


def said(text: str, workflow: str) -> str:
    """In the reader's language, if it is one of the workflow's known phrases."""
    return phrasebook_of(workflow).say(text)


def workflow_label(workflow: str) -> str:
    return said(label(workflow), workflow)
