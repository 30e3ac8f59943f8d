from datetime import timedelta

import pytest
from django.utils import timezone

from hitl_site.accounts.tokens import account_for, issue_token
from hitl_site.models import Token


def test_a_token_is_stored_only_as_a_digest(reviewer):
    text = issue_token(reviewer, "laptop")
    assert account_for(text) == reviewer
    (stored,) = Token.objects.values()
    assert (stored["name"], stored["prefix"]) == ("laptop", text[:12])
    assert text[12:] not in str(stored)
    assert account_for(stored["digest"]) is None


def test_only_a_whole_bearer_token_is_accepted(client, reviewer):
    text = issue_token(reviewer)
    wrong = [text, f"Basic {text}", f"Bearer {text[:-1]}", f"Bearer {text} x", "Bearer", "Bearer é"]
    expected = dict.fromkeys(wrong, 401) | {f"Bearer {text}": 200, f"bearer  {text}": 200}
    for header, status in expected.items():
        assert client.get("/api/v1/runs", headers={"Authorization": header}).status_code == status


def test_an_inactive_accounts_tokens_stop_working(reviewer):
    text = issue_token(reviewer)
    reviewer.is_active = False
    reviewer.save()
    assert account_for(text) is None


@pytest.mark.parametrize(("minutes_ago", "written"), [(1, False), (6, True)])
def test_last_use_is_not_written_on_every_request(reviewer, minutes_ago, written):
    text = issue_token(reviewer)
    then = timezone.now() - timedelta(minutes=minutes_ago)
    Token.objects.update(last_used_at=then)
    account_for(text)
    assert (Token.objects.get().last_used_at > then) == written
