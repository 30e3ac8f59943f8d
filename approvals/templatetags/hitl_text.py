"""Conversations, and untrusted text as Markdown that loads nothing and runs nothing."""

import re
from functools import lru_cache
from typing import Any

import nh3
from django import template
from django.template import Context
from django.template.loader import render_to_string
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from approvals.display.room import fit
from approvals.display.transcripts import read_turns
from approvals.inbox.hidden_results import messages_for
from approvals.models import Approval
from approvals.questions.markdown import headline
from approvals.templatetags.hitl_details import details
from workflows.lib.values import column_text

register = template.Library()


@register.simple_tag
def transcript(messages: list[Any]) -> SafeString:
    """Of a conversation that is too long, it shows the end."""

    def draw(latest_first: list[Any]) -> SafeString:
        earlier, turns = read_turns(latest_first[::-1])
        shown = {"earlier": earlier, "turns": turns}
        return mark_safe(render_to_string("hitl/runs/transcript.html", shown))

    return fit(messages[::-1], draw, whole=messages)


@register.simple_tag(takes_context=True)
def messages_of(context: Context, approval: Approval) -> list[Any]:
    return messages_for(context["user"], approval)


# The parser is pure Python. Past this, a text is shown as written, and folded.
MOST_MARKDOWN = 30_000
# The parser reads far ahead from each unclosed "[", so a text with more is shown as written.
MOST_BRACKETS = 1000
WEB_ADDRESS = re.compile(r"https?://[!-~]+", re.IGNORECASE)
BLOCKS = {"p", "br", "hr", "blockquote", "pre", "ul", "ol", "li", *(f"h{n}" for n in range(1, 7))}
TABLES = {"table", "thead", "tbody", "tr", "th", "td"}


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


# HTML stays visible as text. An image becomes a link, as loading one would leak data.
PARSER = Parser("js-default", {"html": False, "breaks": True}).disable("image")
CLEANER = nh3.Cleaner(
    tags={"a", "code", "em", "s", "strong", *BLOCKS, *TABLES},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


@register.simple_tag
def markdown(text: str) -> SafeString:
    return fit(text, _formatted)


def _formatted(text: str) -> SafeString:
    if len(text) > MOST_MARKDOWN or text.count("[") > MOST_BRACKETS or not text.strip():
        return details(text)
    text = column_text(text)
    html = _render(text)
    if _squeezed(re.sub(r"</?(p|br)>", "", html)) == _squeezed(nh3.clean(escape(text))):
        return format_html('<div class="md">{}</div>', mark_safe(html))
    # Formatting can hide words: a link's target, a definition, a table's surplus cells.
    return format_html(
        '<div class="formatted"><div class="md">{}</div><details class="fold source">'
        "<summary>{}</summary><pre>\n{}</pre></details></div>",
        mark_safe(html),
        _("Show as written"),
        text,
    )


@register.filter
def below(prompt: str, title: str) -> str:
    """What a prompt says besides the title. A first line that the title cuts short is repeated."""
    if not prompt or prompt == title:
        return ""
    first, rest = headline(prompt)
    return rest if first == title else prompt


@register.simple_tag
def address(url: str) -> SafeString:
    """In full, and a link only if it is a web address with no look-alike characters."""
    if WEB_ADDRESS.fullmatch(url):
        link = '<a class="address" href="{0}" target="_blank" rel="noopener noreferrer">{0}</a>'
        return format_html(link, url)
    return format_html('<span class="address">{}</span>', column_text(url))


@lru_cache(maxsize=256)
def _render(text: str) -> str:
    """Cached, as a conversation is drawn again for each few tokens that stream."""
    return CLEANER.clean(PARSER.render(text))


def _squeezed(text: str) -> str:
    return "".join(text.split())
