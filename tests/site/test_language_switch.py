"""Switching language on a page that answered a form."""

import re
from uuid import UUID

import pytest

from hitl_site.accounts.tokens import issue_token
from hitl_site.models import Token
from tests.html_forms import find_form
from tests.pages import press, signed_in

ID = UUID(int=7)


def switch(client, page, address):
    form = find_form(page, id="language")
    return client.post(form.action, form.submit(), headers={"Referer": address})


@pytest.mark.parametrize(
    ("address", "back"),
    [
        ("/account/mail", "/account"),
        ("/account/tokens/7/revoke", "/account"),
        (f"/inbox/{ID}/decide?view=mine", f"/inbox/{ID}"),
        ("/inbox/bulk/apply", "/inbox"),
        (f"/runs/{ID}/message", f"/runs/{ID}"),
        (f"/imports/{ID}/start", f"/imports/{ID}"),
        ("/start/order_risk", None),
        ("/login?next=/runs", None),
        ("/inbox?q=%E8%AE%A2", None),
        ("/nothing/here", None),
    ],
)
def test_the_switch_leads_to_a_page_that_can_be_fetched(reviewer, address, back):
    client = signed_in(reviewer)
    response = switch(client, client.get("/account"), f"http://testserver{address}")
    assert response.url.removeprefix("http://testserver") == (back or address)
    assert 'lang="zh-hans"' in client.get("/account").text.partition("<head")[0]


def test_a_new_token_stays_on_the_page_through_any_number_of_switches(reviewer):
    client = signed_in(reviewer)
    page = press(client, client.get("/account"), "Create token", {"name": "laptop"})
    [token] = re.findall(r"hitl_[\w-]{43}", page.text)
    for language in ("zh-hans", "en"):
        page = switch(client, page, page.request["PATH_INFO"])
        assert (page.status_code, page["Content-Language"]) == (200, language)
        assert token in page.text
        assert "no-store" in page["Cache-Control"]
        assert client.get("/account")["Content-Language"] == language
    assert [each.last_used_at for each in Token.objects.all()] == [None]
    assert token not in str(dict(client.session))


def test_the_switch_shows_no_text_as_a_token_that_is_not_this_persons(reviewer, admin):
    for text in (issue_token(admin), "Call this number"):
        fields = {"language": "zh-hans", "token": text}
        page = signed_in(reviewer).post("/account/tokens/language", fields, follow=True)
        assert (page.status_code, text in page.text) == (200, False)
