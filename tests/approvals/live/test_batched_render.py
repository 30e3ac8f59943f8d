"""Pages that are redrawn together share work, and still each show their own reader's view."""

import asyncio
import threading
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.cache import caches
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone, translation

from approvals.inbox import claims
from approvals.inbox.shared_reads import alone, shared
from approvals.live import batched_render, registry
from approvals.live.registry import Drawn
from approvals.live.schedule import Schedule
from approvals.models import Policy
from approvals.services import decide
from tests.pages import ORDER
from workflows.pubsub import urgent

pytestmark = pytest.mark.usefixtures("transactional_db")


def test_a_round_draws_for_each_reader_what_they_would_get_alone(
    drive, make_user, reviewer, reviewer2, requester, auditor, admin, outsider
):
    Policy.objects.create(name="two", workflow="order_risk", approvals_needed=2).groups.set(
        reviewer.groups.all()
    )
    runs = [drive("order_risk", ORDER, requester=who) for who in (requester, None, None)]
    claims.claim(reviewer, runs[1].item.pk)
    decide(runs[2].item.pk, reviewer2, "approve")
    make_user("requester2", "Requesters")
    names = ["nav", "queue", "queue:view=mine", "queue:sort=newest", f"standing:{runs[2].item.pk}"]

    def draw_all(forget=False):
        drawn = {}
        for language in ("en", "zh-hans"):
            with translation.override(language):
                for user in User.objects.all():
                    if forget:
                        caches["template_fragments"].clear()
                    drawn |= {(language, user, n): registry.draw(user, n).html for n in names}
        return drawn

    with CaptureQueriesContext(connection) as apart:
        expected = draw_all(forget=True)
    with CaptureQueriesContext(connection) as together:
        assert alone(draw_all) == expected
    assert len({html for (_, _, name), html in expected.items() if name == "queue"}) >= 12
    assert len(together) < len(apart) * 0.6


def test_a_row_that_is_kept_follows_its_item(drive, reviewer, reviewer2, monkeypatch):
    Policy.objects.create(
        name="two", workflow="order_risk", approvals_needed=2, due_in=3600
    ).groups.set(reviewer.groups.all())
    item, seen, later = drive("order_risk", ORDER).item, set(), timezone.now() + timedelta(days=1)
    for change in [
        lambda: None,
        lambda: decide(item.pk, reviewer2, "approve"),
        lambda: claims.claim(reviewer, item.pk),
        lambda: monkeypatch.setattr(timezone, "now", lambda: later),
    ]:
        change()
        kept = registry.draw(reviewer, "queue").html
        caches["template_fragments"].clear()
        assert kept == registry.draw(reviewer, "queue").html
        seen.add(kept)
    assert len(seen) == 4


def test_a_page_never_joins_the_round_under_way():
    state, begun, changed = ["old"], threading.Event(), threading.Event()

    def read():
        found = shared("state", lambda: state[0])
        begun.set()
        changed.wait(60)
        return found

    async def pages():
        early = [asyncio.create_task(batched_render.in_next_round(read)) for _ in range(2)]
        await asyncio.to_thread(begun.wait, 60)
        state[0] = "new"
        late = asyncio.create_task(batched_render.in_next_round(read))
        await asyncio.sleep(0)
        changed.set()
        return await asyncio.gather(*early, late)

    assert asyncio.run(pages()) == ["old", "old", "new"]


def test_a_page_that_fails_or_leaves_does_not_end_the_round():
    async def pages():
        draws = [lambda: "gone", lambda: 1 / 0, lambda: "drawn"]
        left, broken, last = (
            asyncio.create_task(batched_render.in_next_round(each)) for each in draws
        )
        await asyncio.sleep(0)
        left.cancel()
        with pytest.raises(ZeroDivisionError):
            await broken
        return await last

    assert asyncio.run(pages()) == "drawn"


def test_only_urgent_news_cuts_a_regions_rest_short():
    async def due_after(*news):
        schedule = Schedule("user:1")
        schedule.follow(["run"])
        while schedule.take_due():
            schedule.note({"run": Drawn("", ["run:1"], rest_seconds=3600)})
        schedule.subscription.notify(set(news))
        await schedule.wait(0)
        return schedule.take_due()

    assert asyncio.run(due_after("run:1")) == set()
    assert asyncio.run(due_after(urgent("run:2"))) == set()
    assert asyncio.run(due_after("run:1", urgent("run:1"))) == {"run"}
    assert asyncio.run(due_after("user:1")) == {"run"}
