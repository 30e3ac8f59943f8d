"""No payload breaks its page, hides from it, or acts in it."""

import copy
import itertools
import uuid
from html.parser import HTMLParser

import pytest
from django.template.loader import render_to_string
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.types import interrupt

from approvals.display import text_diff
from approvals.forms.actions import actions_template, offers_of
from approvals.models import Approval
from approvals.questions import Asked, read
from approvals.questions.helpers import bare
from approvals.services import decide
from approvals.templatetags.hitl_changes import diff
from approvals.templatetags.hitl_details import details
from approvals.templatetags.hitl_text import address, markdown, transcript
from tests.agents.scripts import HELLO
from tests.approvals.questions.test_kind_answers import TABLE
from tests.driving import chain, fan
from tests.html_forms import find_form
from tests.kinds import ARGS, PAYLOADS, asks, paying_agent
from tests.pages import HTMX, downloaded, press, signed_in, words
from workflows.models import Run

HOSTILE = (
    '"></textarea><script>x()</script><img src="//evil.example/a" onerror="x()"><xss>\n\n'
    "[a](javascript:x()) ![b](https://evil.example/b) <javascript:x()> [c](/logout) [d](data:,x)"
)
SAMPLES = PAYLOADS | {
    "ask": {"type": "ask", "title": "Pay?", "description": "Rent", "details": ARGS, "digest": "0"}
}
# These say what a payload is, and are not for people to read.
STRUCTURE = {"type", "mode", "digest", "input_type", "allowed_decisions"}
seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)


class Inert(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag != "xss"
        assert tag != "script" or dict(attrs)["src"].startswith("/static/")
        for name, value in attrs:
            assert not name.startswith("on")
            assert name != "style"
            if name == "src":
                assert value.startswith("/static/")
            elif name == "href" and value[:1] not in ("", "/", "#", "?"):
                assert value.startswith(("http://", "https://", "mailto:"))
                assert dict(attrs)["rel"] == "noopener noreferrer"
            elif name == "href":
                assert not value.startswith(("//", "/logout"))


def assert_inert(html):
    Inert().feed(html)


def forms_of(question):
    context = {"question": question, "approval": Approval(), "offers": offers_of(question)}
    return render_to_string(actions_template(question), context | {"csrf_token": "token"})


def drawn(payload):
    """The question, and its body as a reader sees it and as HTML."""
    question = read(Asked(payload, node="put"))
    approval = Approval(title=question.title[:200])
    context = {"question": question, "approval": approval}
    body = render_to_string(question.template, context)
    return question, f"{approval.title} {words(body + details(question.details))}", body


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def put_at(value, path, new):
    if not path:
        return new
    value = copy.copy(value)
    value[path[0]] = put_at(value[path[0]], path[1:], new) if path[1:] else new
    return value


def marked(value, numbers):
    """The value with a mark of its own in each text and key."""
    if isinstance(value, str):
        return f"Zq{next(numbers)}Q {value}"
    if isinstance(value, dict):
        return {marked(key, numbers): marked(item, numbers) for key, item in value.items()}
    return [marked(item, numbers) for item in value] if isinstance(value, list) else value


def json_values(texts):
    leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | texts
    leaves |= st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
        max_leaves=8,
    )


values = json_values(st.text(max_size=8) | st.just(HOSTILE))


def assert_whole(payload, numbers, checked):
    """`checked` holds the forms seen so far. Most changes to a payload leave its forms alone."""
    question, text, html = drawn(payload)
    assert_inert(html)
    shown = [(a.name, a.label, a.help, a.schema, a.initial) for a in question.actions]
    forms = repr([question.kind, shown, question.batch and question.parts["calls"]])
    if forms not in checked or question.kind == "choice":
        html = forms_of(question)
        assert_inert(html)
        text += words(html) if question.kind == "choice" else ""
        checked.add(forms)
    assert [n for n in range(next(numbers)) if f"Zq{n}Q" not in text] == [], payload


@pytest.fixture(scope="module")
def checked():
    return set()


@seeded
@given(value=values)
def test_any_payload_shows_all_of_its_text(checked, value):
    numbers = itertools.count()
    assert_whole(marked(value, numbers), numbers, checked)


@pytest.mark.parametrize("sample", SAMPLES)
def test_any_change_to_a_kinds_payload_shows_all_of_its_text(db, checked, sample):
    value = {"": [None, 1.5, HOSTILE]}
    for path, old in places(SAMPLES[sample]):
        for change in ["text", {"key": value}, [value, "text"]] if "digest" not in path else []:
            numbers = itertools.count()
            new = marked(change, numbers)
            new = old | new if isinstance(old, dict) and isinstance(new, dict) else new
            assert_whole(put_at(SAMPLES[sample], path, new), numbers, checked)


@pytest.mark.parametrize(
    "payload",
    [
        {"type": "approval_required", "order_id": "A1", "amount": "lots"},
        {"type": "tool_confirmation", "tool": 7},
        {"type": "review", "content": ["text"]},
        {"type": "validation"},
        {"debug": "true"},
        {"tool_call": {"name": "pay", "args": "all"}},
        {"type": "tool_approval", "name": "pay"},
        {"action_requests": [{"name": "pay", "args": {}}], "review_configs": []},
        {"type": "tool_result", "name": "read", "args": {}},
        {"action_request": {"action": "pay", "args": {}}, "config": {}},
        {"type": "mcp_elicitation", "tool_name": "book", "requests": [{"key": "a"}]},
        {"type": "ask", "title": "Pay?"},
        {"options": ["a", None]},
        {"input_type": "number"},
    ],
)
def test_a_near_miss_is_an_open_question(payload):
    question, _, _ = drawn(payload)
    assert question.kind == "open"
    assert "Yes sends true No sends false" in words(forms_of(question))


def untouched(payload, button, changes=None):
    question = read(Asked(payload))
    data = find_form(forms_of(question), button=button).submit(changes)
    [offer] = [each for each in offers_of(question, data) if each.data is not None]
    assert offer.form.is_valid()
    return question.resume_value(*offer.answer())


@settings(seeded, max_examples=20)
@given(st.dictionaries(st.text(max_size=5), json_values(st.text(max_size=8)), max_size=4))
def test_untouched_arguments_come_back_identical(args):
    call = {"name": "pay", "args": args}
    assert repr(untouched({"tool_call": call}, "Edit and approve")["data"]) == repr(args)
    batch = PAYLOADS["tool_batch"] | {"action_requests": [call, call]}
    sent = untouched(batch, "Send these decisions", {"call-0": "approve", "call-1": "edit"})
    assert repr(sent["decisions"][1]["edited_action"]) == repr(call)
    [sent] = untouched(batch | {"action_requests": [call]}, "Edit and approve")["decisions"]
    assert repr(sent["edited_action"]) == repr(call)


@seeded
@given(st.text("a 字\r\n\t<&\x00").filter(bare))
def test_an_untouched_text_comes_back_identical(text):
    assert untouched({"type": "review", "content": text}, "Edit and approve") == text


def asking_with_hostile_text(payload):
    for path, old in places(payload):
        if isinstance(old, str) and not STRUCTURE & set(path):
            one_line = HOSTILE.replace("\n", "") + old
            payload = put_at(payload, path, one_line if "options" in path else HOSTILE + old)
    return lambda state: {"log": [interrupt(payload)]}


def hostile_answer(question):
    edits = [each for each in question.actions if each.name == "edit"]
    if edits and isinstance(old := edits[0].initial, str):
        return "edit", old + HOSTILE
    if edits:
        return "edit", dict.fromkeys(old, HOSTILE) | {k: 1 for k in old if type(old[k]) is int}
    given = {
        "reply": [HOSTILE],
        "submit": [{HOSTILE + "party": {HOSTILE + "seats": 1, "seats": 1}}],
    }
    first = question.actions[0]
    if first.schema is not None and first.name not in given:
        return next(how[2:] for sample, how, _ in TABLE if sample == question.kind)
    return first.name, *given.get(first.name, [])


def test_hostile_text_stays_inert_in_pages_and_pushes(drive, admin):
    run = drive(fan(*((name, asking_with_hostile_text(each)) for name, each in SAMPLES.items())))
    items, client = run.items, signed_in(admin)
    assert {item.node: item.kind for item in items} == {n: n.split("/")[0] for n in SAMPLES}
    # The whole page, with every kind in its queue.
    assert_inert(client.get(f"/inbox/{items[0].pk}").text)
    for item in items:
        page = client.get(f"/inbox/{item.pk}", headers=HTMX)
        assert "<script>x()</script>" in words(page), item.node
        assert_inert(page.text)
        decide(item.pk, admin, *hostile_answer(item.question))

    call = {"name": HOSTILE, "args": {HOSTILE: HOSTILE}}
    blocks = [{"type": "text", "text": HOSTILE}, {"type": "image", "url": "https://evil.example"}]
    Run.objects.update(
        status="running",
        lease_token=uuid.uuid4(),
        lease_expires_at=timezone.now(),
        state={"messages": [{"role": HOSTILE, "content": blocks, "tool_calls": [call]}]},
        stream={"texts": [{"id": "1", "text": HOSTILE + "Streamed"}], "events": [HOSTILE, call]},
    )
    for name in [*(f"item:{item.pk}" for item in items), f"run:{run.id}", f"run-chat:{run.id}"]:
        pushed = client.get("/live", {name: ""}).json()["regions"][name]["html"]
        assert_inert(pushed)
        assert ("Streamed" in pushed) == (name != f"run:{run.id}")


def test_markdown_is_formatted_and_what_it_hides_can_be_read():
    html = markdown("**Pay** [here](https://a.example) <!-- not -->\n\n[unused]: https://b.example")
    shown, source = html.split("<details")
    assert "<strong>Pay</strong>" in shown
    assert 'href="https://a.example"' in shown
    assert "<!-- not -->" in words(shown)
    assert "[unused]: https://b.example" in words(source)
    assert "<em>" not in markdown("*a* [b " * 1001)
    assert "<details" not in markdown('It\'s "plain" & 1 < 2.\nTwo lines.')


@pytest.mark.parametrize("url", ["javascript:x()", "https://аpple.example", "//a.example"])
def test_a_doubtful_address_is_shown_but_not_linked(url):
    assert words(address(url)) == url
    assert "<a" not in address(url)


@pytest.mark.parametrize(
    ("before", "after", "changes"),
    [
        ("We open on Sunday.", "We open on Monday.", [("Sunday", "Monday")]),
        ("退货期限是七天。", "退货期限是三十天。", [("七", "三十")]),
        ("退款1,200.50元", "退款1,250.50元", [("1,200.50", "1,250.50")]),
        ("a red car here", "a blue van here", [("red car", "blue van")]),
    ],
)
def test_changes_are_by_word_and_in_chinese_by_character(before, after, changes):
    assert [(p.before, p.after) for p in text_diff.compare(before, after) if p.changed] == changes


@seeded
@given(st.text(), st.text())
def test_a_diff_holds_both_texts_whole(before, after):
    pieces = text_diff.compare(before, after)
    assert "".join(piece.before for piece in pieces) == before
    assert "".join(piece.after for piece in pieces) == after


def test_a_huge_diff_is_exact_for_a_few_changes_and_coarse_for_many():
    text = " ".join(f"w{n}" for n in range(130_000))
    shown = diff(f"first {text} last", f"start {text} end")
    assert (shown.count("<del"), shown.count("<ins")) == (2, 2)
    assert len(shown) < 2000
    assert text_diff.compare(text, text[::-1]) == [text_diff.Piece(text, text[::-1])]


def test_a_diff_is_shown_while_editing_with_or_without_script_and_once_decided(drive, admin):
    run, client = drive(asks, {"payload": PAYLOADS["validation"]}), signed_in(admin)
    page = client.get(f"/inbox/{run.item.pk}")
    form, typed = find_form(page, button="Preview"), {"value": "退货期限是三十天。"}
    change = '<del data-word="removed">七</del><ins data-word="added">三十</ins>'
    for headers in (HTMX, {}):
        assert change in client.post(form.action, form.submit(typed), headers=headers).text
    assert run.status == "waiting"
    press(client, page, "Correct it", typed)
    assert change in client.get(page.request["PATH_INFO"]).text


@pytest.mark.parametrize(
    "payload",
    [
        {"type": "review", "content": "*a* [b " * 140_000 + "Zq1Q"},
        {"tool_call": {"name": "save", "args": {"rows": [{"n": "x" * 90}] * 10_000 + ["Zq1Q"]}}},
    ],
    ids=["text", "arguments"],
)
def test_a_megabyte_is_folded_into_few_elements(drive, admin, payload):
    run = drive(chain(("put", lambda state: {"log": [interrupt(payload)]})))
    page = signed_in(admin).get(f"/inbox/{run.item.pk}")
    assert "Zq1Q" in downloaded(page)
    assert '<details class="fold">' in page.text
    assert page.text.count("<") < 20_000


def test_a_call_is_shown_beside_its_conversation(drive, admin):
    run = drive(paying_agent("batched", ARGS, ran=[]), HELLO)
    text = words(signed_in(admin).get(f"/inbox/{run.item.pk}"))
    assert "pay Has not run yet" in text
    assert "User Please help. Model I will use a tool. Asks for pay Account 007 Amount 100" in text
    assert "Decide each call" not in text


def transcribed(messages):
    return transcript(messages)


def test_a_transcript_reads_content_blocks_and_names_a_scripted_model():
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "Paying."},
        {"type": "tool_use", "id": "1", "name": "pay", "input": {"amount": 5}},
    ]
    first = {"type": "ai", "content": blocks, "response_metadata": {"model_name": "scripted"}}
    first["tool_calls"] = [{"id": "1", "name": "pay", "args": {"amount": 5}}]
    second = {"type": "tool", "name": "pay", "content": "**no**", "status": "error"}
    assert words(transcribed([first, second])) == (
        "Scripted model Reasoning Hm. Paying. Asks for pay Amount 5 Result pay Error **no**"
    )


@seeded
@given(values, values)
def test_any_message_shows_all_of_its_content(content, tool_calls):
    numbers = itertools.count()
    message = {"role": "assistant", "content": marked(content, numbers), "tool_calls": tool_calls}
    html = transcribed([message])
    assert_inert(html)
    assert all(f"Zq{n}Q" in html for n in range(next(numbers)))
