"""A wrong setting stops start-up with a message that names it."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from approvals import conf
from hitl_site.config import environment


@pytest.mark.parametrize("url", ["https://desk.example.com", "http://[::1]:8000"])
def test_the_public_address_is_taken_without_its_last_slash(monkeypatch, url):
    monkeypatch.setenv("HITL_URL", f"{url}/")
    assert environment.public_url().geturl() == url


@pytest.mark.parametrize(
    "rest", ["", "[::1", "desk:port", "desk:99999", "desk/inbox", "desk?a=1", "desk#a", "a:b@desk"]
)
def test_a_public_address_that_would_break_links_is_refused(monkeypatch, rest):
    monkeypatch.setenv("HITL_URL", f"https://{rest}")
    with pytest.raises(ImproperlyConfigured, match="HITL_URL must look like"):
        environment.public_url()


def test_a_secret_that_cannot_be_read_is_named(tmp_path):
    (file := tmp_path / "secret-key").mkdir()
    with pytest.raises(ImproperlyConfigured, match=r"Cannot read .*secret-key"):
        environment.kept_secret(file)


def test_the_time_to_undo_may_be_zero_but_not_less_or_endless(monkeypatch):
    monkeypatch.setenv("HITL_UNDO_SECONDS", "0")
    assert environment.read(conf.UNDO_SECONDS) == 0
    for text in ("-1", "3601", "nan", "soon"):
        monkeypatch.setenv("HITL_UNDO_SECONDS", text)
        with pytest.raises(ImproperlyConfigured, match="HITL_UNDO_SECONDS must be a number from 0"):
            environment.read(conf.UNDO_SECONDS)
