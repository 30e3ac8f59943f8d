"""Pages stay small whatever a run holds, and what they leave out can be read on demand."""

import html
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send, interrupt

from approvals.ask import ask
from approvals.display import room
from approvals.live.regions import history
from approvals.runs.timeline import parts
from approvals.templatetags.hitl_changes import diff
from approvals.templatetags.hitl_details import details
from approvals.templatetags.hitl_text import markdown, transcript
from tests.driving import Log, chain
from tests.html_forms import find_form
from tests.kinds import PAYLOADS, Asking, asks
from tests.pages import HTMX, asking, downloaded, links_to_wholes, press, signed_in, words
from workflows.hidden_results import UNREVIEWED
from workflows.history.timeline import top_level
from workflows.models import Run

MOST_BYTES = 400_000
WARNING = "This item is too large to show whole."
# With what HTML must escape, which takes up to six times the room.
TEXT = "<xss>'\"&" * 50_000 + "The end"
SHAPES = {
    "text": TEXT * 3,
    "list": [{"n": n, "note": "<xss>" * 30} for n in range(4000)],
    "object": {f"<xss>{a}": {f"b{b}": [[[["'" * 80]]]] for b in range(40)} for a in range(60)},
}


@pytest.fixture
def client(admin):
    return signed_in(admin)


def holding(value):
    """A graph that puts the value in its state, before a small field, and then asks."""
    put = ("put", lambda state: {"payload": value, "received": "Small and last"})
    return chain(put, ("ask", lambda state: {"schema": interrupt("Go on?")}), state=Asking)


def admin_page(run, page="history/"):
    return f"/admin/workflows/run/{run.id}/{page}"


def checkpoints(run):
    return list(top_level(run.id).values_list("checkpoint_id", flat=True))


def small(client, address, **options):
    page = client.get(address, **options)
    assert page.status_code == 200, address
    assert len(page.content) < MOST_BYTES, address
    assert "<xss" not in page.text, address
    return page


def link(page, text):
    found = re.search(rf'href="(\?[^"]*)">(?:<svg.*?</svg>)?{text}<', page.text)
    return found and page.request["PATH_INFO"] + html.unescape(found[1])


@pytest.mark.parametrize("shape", SHAPES)
def test_each_page_of_a_large_state_is_small_and_links_to_all_of_it(drive, client, shape):
    run = drive(holding(SHAPES[shape]))
    first, *_others, last = checkpoints(run)
    whole = SHAPES[shape] if shape == "text" else json.dumps(SHAPES[shape])
    pages = ["change/", "history/", f"checkpoints/{last}/", f"compare/?from={first}&to={last}"]
    for address in [f"/runs/{run.id}", *(admin_page(run, each) for each in pages)]:
        page = small(client, address)
        assert "Small and last" in page.text, address
        assert whole[-1000:].replace('"', "") in re.sub(r'\\?"', "", downloaded(page)), address
        small(client, links_to_wholes(page)[0])
    pushed = small(client, f"/live?run:{run.id}=").json()["regions"][f"run:{run.id}"]["html"]
    assert json.loads(client.get(links_to_wholes(pushed)[0] + "&as-file").text) == run.state
    small(client, admin_page(run, f"checkpoints/{last}/fork/"))


def test_a_large_input_is_shortened_on_the_run_and_in_the_audit_trail(drive, client):
    run = drive(holding(1), {"schema": TEXT})
    entry = re.findall(r'href="(/audit/\d+)">Run started', small(client, "/audit").text)[0]
    for address in (f"/runs/{run.id}", entry):
        assert "The end" in downloaded(small(client, address))


def test_a_page_reads_the_state_once(drive, client):
    run = drive(holding(1))
    for address in (f"/runs/{run.id}", admin_page(run)):
        with CaptureQueriesContext(connection) as queries:
            client.get(address)
        assert sum(', "workflows_run"."state"' in each["sql"] for each in queries) == 1


def test_the_pieces_of_a_text_and_of_a_list_add_up_to_the_whole(drive, client):
    text, rows = "".join(f"<{n}>" for n in range(25_000)), [f"row-{n}." for n in range(450)]
    run = drive(holding({"text": text, "rows": [*rows, "'" * 30_000]}))
    [whole] = links_to_wholes(client.get(f"/runs/{run.id}"))

    def pieces(inside):
        address = f"{whole}&inside={inside}"
        while address:
            yield (page := small(client, address)).text
            address = link(page, "Next")

    shown = [re.search(r'id="piece">(.*?)</div>', each)[1] for each in pieces("0.0")]
    assert (len(shown), html.unescape("".join(shown))) == (4, text)
    listed = "".join(pieces("0.1"))
    assert re.findall(r"row-\d+\.", listed) == rows
    [deeper] = links_to_wholes(listed)
    assert "Characters 1 to 30,000 of 30,000" in words(client.get(f"/live{deeper}"))
    for wrong in ("inside=9", "inside=0.0.0", "inside=-1", "starting=x", "starting=" + "9" * 5000):
        assert client.get(f"{whole}&{wrong}").status_code == 404


def test_a_link_gives_only_what_the_readers_own_page_holds(drive, client, requester, outsider):
    result = {"type": "tool", "content": "Secret", "tool_call_id": "1"}
    result["response_metadata"] = {UNREVIEWED: True}
    run = drive(holding([TEXT, result]), requester=requester)
    admins = client.get(f"/runs/{run.id}")
    theirs = (asker := signed_in(requester)).get(f"/runs/{run.id}")
    assert "Secret" in downloaded(admins)
    assert "Secret" not in downloaded(theirs)
    assert "This result is hidden" in downloaded(theirs)

    assert asker.get(links_to_wholes(admins)[0]).status_code == 404
    assert signed_in(outsider).get(links_to_wholes(theirs)[0]).status_code == 404
    for page in ("history/", "change/"):
        for address in links_to_wholes(client.get(admin_page(run, page))):
            assert asker.get(address).status_code in (302, 403, 404)
    Run.objects.update(state={"payload": TEXT + "!"})
    assert "This value has changed" in words(client.get(links_to_wholes(admins)[0]))


def test_a_long_chat_shows_its_end(drive, client):
    said = [{"role": "assistant", "content": f"Turn {n}. " + "word " * 400} for n in range(400)]
    run = drive(
        chain(("say", lambda state: {"messages": said}), state=MessagesState),
        {"messages": [{"role": "user", "content": "Hello"}]},
    )
    page = small(client, f"/runs/{run.id}")
    assert "Turn 399." in page.text
    assert "Turn 7." not in page.text
    assert "Turn 7." in downloaded(page)
    small(client, admin_page(run))


def swollen(value):
    """The payload, with a long ending on each text but those that tell its kind or its answers."""
    if isinstance(value, list):
        return [swollen(each) for each in value]
    if isinstance(value, dict):
        names = ("type", "mode", "options", "input_type", "review_configs", "requested_schema")
        return {k: v if k in names else swollen(v) for k, v in value.items()}
    return value + "'" * 90_000 if isinstance(value, str) else value


@pytest.mark.parametrize(
    "kind", ["order", "gate/tool", "review", "agent_inbox/two", "elicitation", "open"]
)
def test_a_reviewer_is_told_when_an_item_is_shown_in_part(drive, client, kind):
    run = drive(asks, {"payload": swollen(PAYLOADS[kind])})
    page = small(client, f"/inbox/{run.item.pk}", headers=HTMX)
    assert WARNING in words(page)
    assert "'" * 90_000 in downloaded(page)


def test_the_next_item_links_to_its_own_values_and_a_small_one_has_no_warning(drive, client):
    first, _second = drive(asking("Small?")), drive(asks, {"payload": {"data": TEXT}})
    page = client.get(f"/inbox/{first.item.pk}")
    assert WARNING not in words(page)
    page = press(client, page, "Yes", headers=HTMX)
    assert WARNING in words(page)
    assert "The end" in downloaded(page)


@pytest.mark.parametrize("way", ["keep", "replace", "load"])
def test_an_edit_never_sends_a_piece_of_a_long_value(drive, client, way):
    def send(state):
        details = {"body": TEXT, "copies": 1}
        return {"log": [ask("Send it?", details, editable=list(details)).details]}

    run = drive(chain(send))
    form = find_form(small(client, f"/inbox/{run.item.pk}"), id="decide-1")
    assert form["value.body"].value == ""
    typed = {"keep": " ", "replace": "Short", "load": TEXT + "!"}[way]
    if way == "load":
        loaded = client.post(form.action, form.submit(button="Load it for editing"))
        form = find_form(loaded, id="decide-1")
        assert (form["value.body"].value, run.status) == (TEXT, "waiting")
    client.post(form.action, form.submit({"value.body": typed, "value.copies": 2}))
    assert run.work().state["log"] == [{"body": typed.strip() or TEXT, "copies": 2}]


def test_a_fork_edits_a_small_field_and_keeps_a_huge_one(drive, client):
    run = drive(holding(SHAPES["text"]))
    page = small(client, admin_page(run, f"checkpoints/{checkpoints(run)[-1]}/fork/"))
    page = press(client, page, "Review the fork", {"value.received": "Edited"})
    press(client, page, "Make the fork")
    fork = Run.objects.get(forked_from=run.id)
    assert fork.state == {"payload": SHAPES["text"], "received": "Edited"}


def test_a_history_links_to_the_changes_that_it_has_no_time_to_read(drive, client, monkeypatch):
    monkeypatch.setattr(history, "MOST_BYTES_READ", 500)
    values = {"one": "a" * 1000, "two": "b" * 1000}
    nodes = [(name, lambda state, text=text: {"payload": text}) for name, text in values.items()]
    run = drive(chain(*nodes, ("three", lambda state: {"received": "Tiny"}), state=Asking))
    page = client.get(admin_page(run)).text
    assert ("a" * 1000 in page, "b" * 1000 in page, "Tiny" in page) == (True, False, True)
    [address] = re.findall(r'href="([^"]*)">Show them<', page)
    assert "b" * 1000 in client.get(html.unescape(address)).text


def test_a_history_with_many_branches_comes_in_parts(drive, client, monkeypatch):
    monkeypatch.setattr(parts, "HEAVIEST", 30)
    builder = StateGraph(Log).add_node("work", asking("Fine?"))
    builder.add_conditional_edges(START, lambda state: [Send("work", {})] * 12)
    run = drive(builder.compile())
    address, shown = admin_page(run, "history/?page=1"), []
    while address:
        page = client.get(address)
        shown.append(page.text.partition('id="moments"')[2])
        address = link(page, "Next part")
    assert len(shown) > 3
    assert all(each.count('id="step-') < 30 for each in shown)
    every = "".join(shown)
    steps = re.findall(r'id="step-([^"]+)"', every)
    assert sorted(steps) == sorted(str(each.pk) for each in run.steps.all())
    assert every.count('id="asked-') == 12
    last = re.findall(r'id="at-([^"]+)"', every)[-1]
    assert f'id="at-{last}"' in client.get(admin_page(run, f"history/?at={last}")).text
    assert f"Part {len(shown)} of {len(shown)}" in words(client.get(admin_page(run)))


texts = st.builds(
    lambda text, times: text * times, st.text("<xss'界|-\n", max_size=8), st.integers(1, 900)
)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner).map(lambda each: each * 20) | st.dictionaries(texts, inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(values, texts, st.integers(0, 20_000))
def test_no_value_takes_more_than_its_share(value, text, left):
    drawings = [
        lambda: details(value),
        lambda: room.preformatted(value),
        lambda: markdown(text),
        lambda: transcript([{"role": "assistant", "content": value, "tool_calls": value}] * 3),
        lambda: diff(text, text[::-1] + "!"),
    ]
    for draw in drawings:
        with room.inside(room.Room(left=left)) as small_room:
            # A comparison may show two values, and each may have a notice.
            most, shown = 2 * small_room.share + 300, draw()
        assert len(shown.encode()) <= most
        assert "<xss" not in shown
        assert bool(small_room.shortened) == ("Shown only in part" in shown)
