"""What the tests of pages share."""

import html
import re

from django.test import Client
from langgraph.types import interrupt

from tests.driving import chain
from tests.html_forms import find_form

ORDER = {"order_id": "ORD-001", "amount": "50000"}
HTMX = {"HX-Request": "true"}


def signed_in(user, **options):
    client = Client(**options)
    client.force_login(user)
    return client


def words(page):
    """The text of a response or of HTML, with single spaces."""
    source = page if isinstance(page, str) else page.content.decode()
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


def press(client, page, button, changes=None, **options):
    form = find_form(page, button=button)
    return client.post(form.action, form.submit(changes), follow=True, **options)


def links_to_wholes(page):
    """The addresses of the values that a response or HTML shows only in part."""
    source = page if isinstance(page, str) else page.text
    return [html.unescape(each) for each in re.findall(r'href="([^"]*)">Read all of it<', source)]


def downloaded(page):
    """The files of all those values, as one text."""
    return "".join(page.client.get(f"{each}&as-file").text for each in links_to_wholes(page))


def asking(*payloads):
    """A graph that asks each payload in turn, and logs the answers."""
    return chain(("ask", lambda state: {"log": [interrupt(each) for each in payloads]}))
