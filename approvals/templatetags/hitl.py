"""Small pieces that every page uses."""

import decimal
import functools
import re
from datetime import datetime, timedelta
from decimal import Decimal

from babel import Locale, numbers
from django import template
from django.conf import settings
from django.forms.utils import flatatt
from django.template import Context
from django.templatetags.static import static
from django.utils import dateformat, timezone, translation
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.live import registry
from approvals.users.roles import Visitor, roles_of
from workflows.lib.phrasebook import phrasebook_of
from workflows.lib.values import column_text
from workflows.models import Run
from workflows.runs.stop_messages import REASONS

register = template.Library()

# Each state has a shape as well as a colour.
LOOKS = {
    "pending": ("circle-dot", "accent"),
    "queued": ("circle-dashed", "neutral"),
    "running": ("loader-circle", "accent"),
    "waiting": ("circle-pause", "warning"),
    "paused": ("circle-pause", "warning"),
    "done": ("circle-check", "success"),
    "failed": ("circle-x", "danger"),
    "blocked": ("octagon-alert", "danger"),
    "superseded": ("undo-2", "neutral"),
    "approve": ("check", "success"),
    "reject": ("x", "danger"),
    "neutral": ("message-square", "neutral"),
}
ENDED = ("circle-slash", "neutral")


@register.simple_tag
@functools.cache
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon icon-{0}" aria-hidden="true"><use href="{1}#{0}"/></svg>',
        name,
        static("hitl/vendor/lucide.svg"),
    )


@register.simple_tag
def badge(state: str, label: str) -> SafeString:
    """`state` is a status, or a decision's tone."""
    name, tone = LOOKS.get(state, ENDED)
    return format_html('<span class="badge {}">{}<span>{}</span></span>', tone, icon(name), label)


@register.simple_tag
def mark(state: str) -> SafeString:
    name, tone = LOOKS.get(state, ENDED)
    return format_html('<span class="mark {}">{}</span>', tone, icon(name))


@register.simple_tag(takes_context=True)
def live(context: Context, kind: str, argument: object = "", **attributes: str) -> SafeString:
    """A region. `current` is passed on to its first drawing, and the rest become attributes."""
    name = f"{kind}:{argument}" if argument else kind
    drawn = registry.draw(context["user"], name, current=attributes.pop("current", None))
    attributes = {key.replace("_", "-"): value for key, value in attributes.items()}
    attributes |= {"data-live": name, "data-digest": drawn.digest}
    return format_html("<div{}>{}</div>", flatatt(attributes), mark_safe(drawn.html))


@register.simple_tag
def csrf_cookie_name() -> str:
    return settings.CSRF_COOKIE_NAME


@register.filter
def money(amount: Decimal | str, currency: str = "") -> str:
    """With the currency's usual decimals, and more where the amount has more."""
    locale = _locale(translation.get_language() or "en")
    # Babel calculates in the current context, which would round at 28 digits.
    with decimal.localcontext(prec=100):
        exact = Decimal(amount)
        if numbers.is_currency(currency):
            return numbers.format_currency(
                exact, currency, locale=locale, decimal_quantization=False
            )
        plain = numbers.format_decimal(exact, "#,##0.00", locale, decimal_quantization=False)
    return f"{plain} {currency}".strip()


@functools.cache
def _locale(language: str) -> Locale:
    return Locale.parse(translation.to_locale(language))


@register.filter
def when(moment: datetime) -> SafeString:
    """Absolute, so that a region does not change as time passes. The browser makes it relative."""
    text = dateformat.format(timezone.localtime(moment), _("j M, H:i T"))
    return format_html('<time datetime="{}">{}</time>', moment.isoformat("T", "seconds"), text)


@register.filter
def duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    if seconds < 1:
        return _("%d ms") % (seconds * 1000)
    if seconds < 60:
        return _("%.1f s") % seconds
    if seconds < 2 * 3600:
        return _("%d min") % (seconds / 60)
    if seconds < 48 * 3600:
        return _("%.1f h") % (seconds / 3600)
    return _("%.1f days") % (seconds / 86400)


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


@register.filter
def reads_everything(user: Visitor) -> bool:
    return roles_of(user).reads_everything


@register.filter
def is_admin(user: Visitor) -> bool:
    return roles_of(user).is_admin
