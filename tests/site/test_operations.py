"""Probes, metrics and throttled sign-in."""

from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from approvals.models import Approval
from hitl_site.accounts.throttle import client_address
from hitl_site.accounts.tokens import issue_token
from tests.fixtures import PASSWORD
from workflows.models import Heartbeat, Run
from workflows.runs.start import start_run

pytestmark = pytest.mark.usefixtures("transactional_db")

LARGE = {"order_id": "ORD-1", "amount": "50000"}
SCRAPER = {"Authorization": "Bearer scrape-with-this"}


@pytest.fixture
def scrape(client, settings):
    settings.HITL_METRICS_TOKEN = "scrape-with-this"

    def read():
        text = client.get("/metrics", headers=SCRAPER).text
        samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
        return {" ".join([s.name, *s.labels.values()]): s.value for s in samples}

    return read


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_probes_answer_under_any_host_and_without_https(client, settings, scrape, path):
    settings.SECURE_SSL_REDIRECT, settings.SECURE_SSL_HOST = True, "desk.example.com"
    headers = {**SCRAPER, "Host": "192.0.2.7:8000"}
    assert client.get(path, headers=headers).status_code == 200
    assert client.get("/login", headers=headers).status_code == 301


def test_readiness_reports_live_workers_but_does_not_need_them(client):
    report = {"status": "ok", "database": "ok", "channel_layer": "polling", "workers": 0}
    assert client.get("/readyz").json() == report
    for number, minutes in enumerate([-5, 5]):
        Heartbeat.objects.create(pk=number, expires_at=timezone.now() + timedelta(minutes=minutes))
    assert client.get("/readyz").json()["workers"] == 1


def test_a_database_that_is_behind_the_code_is_not_ready(client):
    with transaction.atomic():
        MigrationRecorder(connection).migration_qs.filter(app="approvals").delete()
        response = client.get("/readyz")
        transaction.set_rollback(True)
    assert (response.status_code, response.json()["database"]) == (503, "not migrated")


def test_metrics_are_absent_until_there_is_a_token(client):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


def test_only_the_metrics_token_opens_the_metrics(client, scrape, admin):
    client.force_login(admin)
    for given in ["", "Bearer ", "Bearer é", "scrape-with-this", f"Bearer {issue_token(admin)}"]:
        assert client.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_an_empty_desk_has_every_metric_at_zero(scrape):
    figures = scrape()
    assert set(figures.values()) == {0}
    assert {"hitl_runs failed", "hitl_live_workers", "hitl_queue_age_seconds"} <= set(figures)


def test_metrics_count_the_queue_the_inbox_and_the_time_to_decide(scrape, drive):
    for seconds in (60, 7200):
        run = drive("order_risk", LARGE).decide("approve")
        opened = F("closed_at") - timedelta(seconds=seconds)
        assert Approval.objects.filter(run=run.pk).update(created_at=opened) == 1
    drive("order_risk", LARGE)
    Approval.objects.pending().update(created_at=timezone.now() - timedelta(days=2))
    queued, _ = start_run("order_risk", LARGE)
    Run.objects.filter(pk=queued.pk).update(status_at=timezone.now() - timedelta(days=1))

    figures = scrape()
    assert [figures[f"hitl_runs {status}"] for status in ("queued", "waiting", "done")] == [1, 1, 2]
    assert figures["hitl_queue_depth"] == figures["hitl_pending_approvals"] == 1
    assert figures["hitl_queue_age_seconds"] // 86_400 == 1
    assert figures["hitl_pending_age_seconds"] // 86_400 == 2
    name = "hitl_time_to_decide_seconds"
    bounds = ["10.0", "60.0", "3600.0", "14400.0", "+Inf"]
    assert [figures[f"{name}_bucket {bound}"] for bound in bounds] == [0, 1, 1, 2, 2]
    assert (figures[f"{name}_count"], figures[f"{name}_sum"]) == (2, 7260)


def sign_in(client, name="reviewer", password=PASSWORD, **meta):
    return client.post("/login", {"username": name, "password": password}, **meta)


def lock_out(client, **meta):
    statuses = [sign_in(client, password="mistyped", **meta).status_code for _ in range(5)]
    assert statuses == [200, 200, 200, 200, 429]


def test_five_wrong_passwords_pause_sign_in_until_the_cool_off(client, reviewer):
    lock_out(client)
    response = sign_in(client)
    assert (response.status_code, response["Retry-After"]) == (429, "900")
    assert "Try again in 15 minutes" in response.text
    assert client.get("/inbox").status_code == 302
    assert "mistyped" not in str(list(AccessAttempt.objects.values()))
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(client).status_code == 302


def test_the_log_names_a_locked_account_as_the_reset_command_needs_it(client, reviewer, caplog):
    lock_out(client)
    assert 'Locking out account="reviewer" address=127.0.0.1 after' in caplog.text
    call_command("axes_reset_username", "reviewer")
    assert sign_in(client).status_code == 302


def test_the_log_never_quotes_a_name_that_is_no_account(client, caplog):
    lock_out(client, name="a password in the wrong field", HTTP_USER_AGENT="any text")
    assert "Locking out account=? address=127.0.0.1 after" in caplog.text
    assert "wrong field" not in caplog.text
    assert "any text" not in caplog.text


def test_a_lock_out_spares_other_accounts_addresses_and_tokens(client, reviewer, reviewer2):
    lock_out(client)
    token = {"Authorization": f"Bearer {issue_token(reviewer)}"}
    assert client.get("/api/v1/approvals", headers=token).status_code == 200
    assert sign_in(client, "reviewer2").status_code == 302
    assert sign_in(client, REMOTE_ADDR="192.0.2.9").status_code == 302
    assert client.login(username="reviewer", password=PASSWORD)


def test_a_forwarded_address_counts_only_behind_a_proxy(client, settings, reviewer):
    lock_out(client)
    assert sign_in(client, HTTP_X_FORWARDED_FOR="192.0.2.9").status_code == 429
    settings.HITL_BEHIND_PROXY = 1
    assert sign_in(client, HTTP_X_FORWARDED_FOR="192.0.2.9").status_code == 302


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (1, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (2, "192.0.2.1, 192.0.2.2, 192.0.2.3", "192.0.2.2"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
        (1, "192.0.2.1:4711", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "[2001:db8::5]:4711", "2001:db8::"),
    ],
)
def test_the_client_is_whoever_called_our_first_proxy(rf, settings, proxies, forwarded, address):
    settings.HITL_BEHIND_PROXY = proxies
    assert client_address(rf.get("/", HTTP_X_FORWARDED_FOR=forwarded)) == address


def test_the_admin_signs_in_on_the_throttled_page(client, admin, reviewer):
    response = client.post("/admin/login/", {"username": "admin", "password": PASSWORD})
    assert response.url == "/login?next=/admin/"
    assert client.get("/admin/", follow=True).redirect_chain[-1][0] == "/login?next=/admin/"
    client.force_login(reviewer)
    assert client.get("/admin/", follow=True).status_code == 403
    client.force_login(admin)
    assert client.get("/admin/").status_code == 200
