"""Small pieces that every page uses."""

import contextlib
import functools
from datetime import datetime
from urllib.parse import urlencode, urlsplit

from django import template
from django.conf import settings
from django.contrib.admin.sites import AdminSite, all_sites
from django.forms.utils import flatatt
from django.shortcuts import resolve_url
from django.template import Context
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from approvals.display.formats import duration, explained
from approvals.live import registry
from approvals.questions.labels import label, path_label, said, workflow_label
from approvals.users.roles import Visitor, roles_of
from workflows.conf import LANGUAGES
from workflows.lib.money import money

register = template.Library()
for _function in (money, duration, explained, label, path_label, said, workflow_label):
    register.filter(_function)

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
        icons_url(),
    )


@register.simple_tag
def icons_url() -> str:
    url = static("hitl/vendor/lucide.svg")
    return reverse("hitl:icons") if urlsplit(url).netloc else url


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
    """Draw a live region. `current` goes to its first drawing, and the rest become attributes."""
    name = f"{kind}:{argument}" if argument else kind
    drawn = registry.draw(context["user"], name, current=attributes.pop("current", None))
    attributes = {key.replace("_", "-"): value for key, value in attributes.items()}
    attributes |= {"data-live": name, "data-digest": drawn.digest}
    return format_html("<div{}>{}</div>", flatatt(attributes), mark_safe(drawn.html))


@register.simple_tag
def csrf_cookie_name() -> str:
    return settings.CSRF_COOKIE_NAME


@register.filter
def rights_mark(user: Visitor | str) -> str:
    return "" if isinstance(user, str) else roles_of(user).mark


@register.simple_tag
def login_url() -> str:
    return resolve_url(settings.LOGIN_URL)


@register.simple_tag
def locale_query() -> str:
    """Has a page's socket draw in the language and time zone that the page was drawn in."""
    return urlencode({"language": get_language(), "zone": timezone.get_current_timezone_name()})


@register.simple_tag
def other_languages() -> list[str]:
    """Those of ours that the project offers, apart from the present one."""
    offered = dict(settings.LANGUAGES)
    return [code for code in LANGUAGES if code in offered and not get_language().startswith(code)]


@register.simple_tag(takes_context=True)
def admin_url(context: Context, name: str, *arguments: object) -> str:
    """Empty if no admin site has that page, or this person would not be let in."""
    request = context["request"]
    with contextlib.suppress(NoReverseMatch):
        lets_in = (site.has_permission(request) for site in all_sites if _is_default_admin(site))
        if roles_of(request.user).reads_everything and any(lets_in):
            return reverse(f"admin:{name}", args=arguments)
    return ""


def _is_default_admin(site: AdminSite) -> bool:
    """Whether "admin:" leads to it. A project may have several."""
    with contextlib.suppress(NoReverseMatch):
        return reverse(f"{site.name}:index") == reverse("admin:index")
    return False


@register.filter
def when(moment: datetime) -> SafeString:
    """An absolute <time>, so that the HTML stays the same. The browser makes it relative."""
    text = dateformat.format(timezone.localtime(moment), _("j M, H:i T"))
    return format_html('<time datetime="{}">{}</time>', moment.isoformat("T", "seconds"), text)


@register.simple_tag(takes_context=True)
def node_label(context: Context, node: str) -> str:
    """The readable name of a node of the item or run that the template shows."""
    shown = context.get("approval") or context.get("run")
    return said(label(node), shown.workflow if shown else "")


@register.filter
def reads_everything(user: Visitor) -> bool:
    return roles_of(user).reads_everything


@register.filter
def is_admin(user: Visitor) -> bool:
    return roles_of(user).is_admin


@register.filter
def sets_rules(user: Visitor) -> bool:
    return roles_of(user).sets_rules


@register.filter
def reads_rules(user: Visitor) -> bool:
    return roles_of(user).reads_rules
