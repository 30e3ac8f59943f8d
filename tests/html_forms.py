"""Reads a page's forms, and submits them as a browser would.

form = find_form(response, button="Approve")
client.post(form.action, form.submit({"value.amount": "12.50"}))
"""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from django.http import QueryDict


@dataclass
class Control:
    tag: str
    attrs: dict
    text: str = ""
    options: list = field(default_factory=list)

    @property
    def name(self):
        return self.attrs.get("name")

    @property
    def type(self):
        return self.attrs.get("type", {"input": "text", "button": "submit"}.get(self.tag, self.tag))

    @property
    def value(self):
        if self.tag == "textarea":
            return self.text.removeprefix("\n")
        if self.tag == "option":
            return self.attrs.get("value", " ".join(self.text.split()))
        value = self.attrs.get("value", "on" if self.type in ("checkbox", "radio") else "")
        return value.replace("\n", "") if self.type == "text" else value

    def sent(self):
        if self.tag == "select":
            chosen = [option.value for option in self.options if "selected" in option.attrs]
            if "multiple" in self.attrs:
                return chosen
            return chosen[-1:] or [option.value for option in self.options[:1]]
        if self.type in ("checkbox", "radio"):
            return [self.value] if "checked" in self.attrs else []
        return [] if self.type in ("submit", "button", "reset", "file") else [self.value]

    def is_called(self, name):
        return name in (" ".join(self.text.split()), self.value, self.attrs.get("aria-label"))


@dataclass
class Form:
    attrs: dict
    controls: list = field(default_factory=list)
    found_by: str | None = None

    @property
    def action(self):
        button = self.button(self.found_by).attrs if self.found_by else {}
        return button.get("formaction") or self.attrs.get("action") or self.attrs.get("hx-post", "")

    @property
    def buttons(self):
        return [control for control in self.controls if control.type == "submit"]

    def button(self, name):
        """The submit button with this text, value or aria-label."""
        found = [button for button in self.buttons if button.is_called(name)]
        assert found, f"No button {name!r} among {[b.text.strip() for b in self.buttons]}"
        return found[0]

    def __getitem__(self, name):
        return {control.name: control for control in reversed(self.controls)}[name]

    def submit(self, changes=None, *, button=None):
        """The POST data, for the test client or for a form.

        `changes` maps an input's name to its new text, to a list of them, or to None to untick it.
        With no button named here or in `find_form`, it presses Enter, and so the first button.
        """
        enabled = [c for c in self.controls if c.name and "disabled" not in c.attrs]
        values = {}
        for control in enabled:
            values.setdefault(control.name, []).extend(control.sent())
        for name, new in (changes or {}).items():
            assert name in values, f"No input {name!r} among {list(values)}"
            new = [] if new is None else new if isinstance(new, list) else [new]
            values[name] = [str(each) for each in new]
            if self[name].type in ("select", "radio", "checkbox"):
                offered = [o.value for c in enabled if c.name == name for o in c.options or [c]]
                assert set(values[name]) <= set(offered), f"{name!r} offers only {offered}"
        name = button or self.found_by
        for pressed in [self.button(name)] if name else self.buttons[:1]:
            if pressed.name:
                values.setdefault(pressed.name, []).append(pressed.value)
        data = Submission(mutable=True)
        for name, texts in values.items():
            for text in texts:
                data.appendlist(name, re.sub(r"\r\n|\r|\n", "\r\n", text))
        return data


class Submission(QueryDict):
    def items(self):
        # The test client reads a post through this, and would otherwise lose repeated names.
        return ((name, texts if len(texts) > 1 else texts[0]) for name, texts in self.lists())


def all_forms(page):
    """Every form in `page`, which is a response or HTML."""
    html = page if isinstance(page, str) else page.content.decode()
    parser = _Parser()
    parser.feed(re.sub(r"\r\n?", "\n", html).replace("\x00", "\ufffd"))
    parser.close()
    for owner, control in parser.controls:
        if "form" in control.attrs:
            named = (form for form in parser.forms if form.attrs.get("id") == control.attrs["form"])
            owner = next(named, None)
        if owner:
            owner.controls.append(control)
    return parser.forms


def find_form(page, *, id=None, button=None):
    """The one form that has this id, or a button with this text, value or aria-label."""
    found = [
        form
        for form in all_forms(page)
        if id in (None, form.attrs.get("id"))
        and (button is None or any(each.is_called(button) for each in form.buttons))
    ]
    assert len(found) == 1, f"{len(found)} forms match id={id!r}, button={button!r}"
    found[0].found_by = button
    return found[0]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.controls = [], []
        self.form = self.open = None

    def handle_starttag(self, tag, attrs):
        attrs = {name: value or "" for name, value in reversed(attrs)}
        if tag == "form" and self.form is None:
            self.form = Form(attrs)
            self.forms.append(self.form)
        elif tag == "option" and self.controls and self.controls[-1][1].tag == "select":
            self.open = Control(tag, attrs)
            self.controls[-1][1].options.append(self.open)
        elif tag in ("input", "textarea", "select", "button"):
            control = Control(tag, attrs)
            self.controls.append((self.form, control))
            self.open = control if tag in ("textarea", "button") else None

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        elif self.open and tag == self.open.tag:
            self.open = None

    def handle_data(self, data):
        if self.open:
            self.open.text += data


def submit(client, page, button, **changes):
    """Sends a page's form with an httpx client, and follows where that leads."""
    form = find_form(page.text, button=button)
    data = dict(form.submit(changes).lists())
    return client.post(form.action or page.url, data=data, follow_redirects=True)
