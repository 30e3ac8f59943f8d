"""Shows any JSON value to people who have never seen JSON. Long parts fold."""

import json
from typing import Any

from django import template
from django.utils.formats import number_format
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.display.order_lines import line_columns
from approvals.display.room import Room, fit, inside, preformatted
from approvals.display.shortening import LONGEST_NAME, Gap, Start, whole_length
from approvals.questions.labels import label
from workflows.imports.names import LINES
from workflows.lib.values import column_text

register = template.Library()
register.simple_tag(preformatted)

# Past these, the rest is shown as folded JSON, which costs one element however large it is.
MOST_PARTS = 1500
MOST_DEPTH = 6
# Past these, a part is folded.
OPEN_ENTRIES = 12
OPEN_CHARACTERS = 700
OPEN_LINES = 12
MOST_COLUMNS = 6
# A shop's export has dozens of empty columns. Past this many, they are named in one fold.
OPEN_BLANKS = 5


@register.simple_tag
def details(value: Any) -> SafeString:
    return fit(value, lambda shown: Writer().write(shown, 0))


@register.simple_tag
def details_in(room: Room, value: Any) -> SafeString:
    with inside(room):
        return details(value)


@register.simple_tag
def code(text: str) -> SafeString:
    return fit(text, lambda shown: format_html("<code>{}</code>", shown))


@register.simple_tag
def brief(value: Any) -> SafeString:
    """For a table's cell, which has no room for a list."""
    return _token(_size(value)) if isinstance(value, list) and _is_nested(value) else details(value)


@register.filter
def as_name(text: str) -> str:
    """For a name that a graph chose, which could be of any length."""
    return column_text(text, LONGEST_NAME)


@register.filter
def has_content(value: Any) -> bool:
    """Whether there is anything to show. False, 0 and an empty list all count as something."""
    return value is not None and value != {}


class Writer:
    def __init__(self) -> None:
        self.parts_left = MOST_PARTS

    def write(self, value: Any, depth: int) -> SafeString:
        self.parts_left -= 1
        if isinstance(value, Gap):
            return _token(value)
        if isinstance(value, str):
            return _text(value)
        if not isinstance(value, dict | list):
            return _token(_("No value")) if value is None else _literal(value)
        if not value:
            return _token(_("Empty list") if isinstance(value, list) else _("No fields"))
        if depth >= MOST_DEPTH or self.parts_left <= 0:
            return _fold(_size(value), _json(value))
        if isinstance(value, dict):
            html = self._record(value, depth + 1)
        elif len(value) > 1 and isinstance(gap := value[-1], Gap):
            html = self._items(value[:-1], _columns(value[:-1]), depth + 1) + _token(gap)
        else:
            html = self._items(value, _columns(value), depth + 1)
        shown_whole = len(value) <= OPEN_ENTRIES or (depth == 0 and isinstance(value, dict))
        return html if shown_whole else _fold(_size(value), html)

    def _record(self, value: dict[str, Any], depth: int) -> SafeString:
        lines = blanks = escape("")
        if columns := line_columns(value):
            first = value[LINES][0]
            lines = format_html(
                '<div class="lines">{}</div>', self._items(value[LINES], columns, depth)
            )
            in_table = {LINES, *(name for name in columns if value.get(name) == first.get(name))}
            value = {name: item for name, item in value.items() if name not in in_table}
        if len(empty := [label(name) for name in value if value[name] == ""]) > OPEN_BLANKS:
            summary = _("Empty fields: %(count)s") % {"count": _grouped(len(empty))}
            blanks = _fold(summary, escape(", ".join(empty)))
            value = {name: item for name, item in value.items() if item != ""}
        return lines + self._fields(value, depth) + blanks

    def _fields(self, value: Any, depth: int) -> SafeString:
        pairs, rows = list(value.items()), []
        for key, item in pairs:
            if self.parts_left <= 0:
                break
            rows.append((column_text(key, 200), label(key), self.write(item, depth)))
        inner = format_html_join("", '<div><dt title="{}">{}</dt><dd>{}</dd></div>', rows)
        return format_html('<dl class="fields">{}</dl>{}', inner, _rest(dict(pairs[len(rows) :])))

    def _items(self, value: Any, columns: list[str], depth: int) -> SafeString:
        rows = []
        for item in value:
            if self.parts_left <= 0:
                break
            cells = [self.write(item[key], depth) if key in item else "" for key in columns]
            written = ([cell] for cell in cells or [self.write(item, depth)])
            rows.append([format_html_join("", "<td>{}</td>" if columns else "{}", written)])
        rest = _rest(value[len(rows) :])
        if not columns:
            inner = format_html_join("", "<li>{}</li>", rows)
            return format_html('<ol class="entries">{}</ol>{}', inner, rest)
        return format_html(
            '<div class="grid"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>{}',
            format_html_join("", '<th scope="col">{}</th>', ([label(key)] for key in columns)),
            format_html_join("", "<tr>{}</tr>", rows),
            rest,
        )


def _columns(items: list[Any]) -> list[str]:
    """The keys of a list of flat records that are all alike, which reads best as a table."""
    first = items[0]
    if len(items) < 2 or not isinstance(first, dict) or len(first) > MOST_COLUMNS:
        return []
    alike = all(isinstance(item, dict) and item.keys() == first.keys() for item in items)
    flat = alike and not any(isinstance(x, dict | list) for item in items for x in item.values())
    return list(first) if flat else []


def _is_nested(items: list[Any]) -> bool:
    return any(isinstance(each, dict | list) for each in items)


def _text(text: str) -> SafeString:
    if not text.strip():
        return _token(_("Blank text") if text else _("Empty text"))
    text, is_cut = column_text(text), isinstance(text, Start)
    head = "\n".join(text[:OPEN_CHARACTERS].split("\n")[:OPEN_LINES])
    if head == text:
        return format_html('<span class="text">{}</span>', text)
    more = _("Show more") if is_cut else _("Show all %(count)s characters")
    more %= {"count": _grouped(len(text))}
    whole = _fold(more, format_html('<div class="text">{}</div>', text))
    return format_html('<div class="long"><span class="text">{}…</span>{}</div>', head, whole)


def _rest(value: dict[str, Any] | list[Any]) -> SafeString:
    if not value:
        return escape("")
    return _fold(_("And %(count)s more") % {"count": _grouped(whole_length(value))}, _json(value))


def _size(value: dict[str, Any] | list[Any]) -> str:
    count = whole_length(value)
    if isinstance(value, dict):
        words = ngettext("%(count)s field", "%(count)s fields", count)
    else:
        words = ngettext("%(count)s entry", "%(count)s entries", count)
    return words % {"count": _grouped(count)}


def _json(value: Any) -> SafeString:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) < 20_000:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return format_html("<pre>{}</pre>", column_text(text))


def _fold(summary: str, inner: SafeString) -> SafeString:
    return format_html('<details class="fold"><summary>{}</summary>{}</details>', summary, inner)


def _literal(value: Any) -> SafeString:
    kind = "literal" if isinstance(value, bool) else "number"
    return format_html('<span class="{}">{}</span>', kind, json.dumps(value))


def _token(words: str) -> SafeString:
    return format_html('<span class="absent">{}</span>', words)


def _grouped(count: int) -> str:
    return number_format(count, force_grouping=True)
