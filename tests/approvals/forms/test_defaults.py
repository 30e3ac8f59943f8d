"""A default that a form shows is sent, and options read as their schema names them."""

import pytest
from pydantic import BaseModel, SecretStr

from approvals.forms import SchemaForm
from approvals.policies.editing import save_policy
from tests.approvals.forms.test_forms import TAGS, TEXT, WHOLE, Line, Order, Page, assert_value
from tests.html_forms import find_form
from tests.kinds import BOOKING, asks, elicitation
from tests.pages import press, signed_in, words
from workflows.errors import Invalid

TWO = WHOLE | {"default": 2}


def group(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


@pytest.mark.parametrize(
    ("field", "default"),
    [
        (WHOLE, 0),
        (TEXT, "007"),
        (TEXT, ""),
        ({"type": "boolean"}, False),
        ({"type": "string", "format": "decimal"}, "1.50"),
        ({"type": "string", "format": "date-time"}, "2030-01-31T09:30:00+08:00"),
        ({"type": ["integer", "null"]}, 2),
        ({"enum": ["a", "b"]}, "b"),
        (TAGS, ["c", "a"]),
        (TAGS, []),
        ({"type": "array", "items": WHOLE}, [1, 1]),
        (group(a=WHOLE), {"a": 1}),
        ({"oneOf": [group("a", a=WHOLE), group("b", b=TEXT)]}, {"b": "x"}),
        ({}, {"any": [None]}),
    ],
    ids=str,
)
def test_every_kind_of_field_sends_its_default_at_any_depth(field, default):
    inner = group(x=field | {"default": default})
    assert_value(Page(inner).post(), {"x": default})
    assert_value(Page(group("inner", inner=inner)).post(), {"inner": {"x": default}})


def test_an_optional_group_that_shows_a_default_is_sent():
    page = Page(group(outer=group(inner=group(seats=TWO)), other=group(note=TEXT)))
    assert_value(page.post(), {"outer": {"inner": {"seats": 2}}})
    assert_value(Page(group(seats=TWO), required=False).post(), {"seats": 2})


def test_an_optional_group_that_needs_typing_shows_its_defaults_only_once_chosen():
    page = Page(group(gift=Line.model_json_schema()))
    assert "Count" not in words(page.html)
    assert_value(page.post(), {})
    assert page.post({"value.gift": "1"}).reshaped
    assert_value(page.post({"value.gift:1.sku": "pen"}), {"gift": {"sku": "pen", "count": 1}})


def test_an_edit_sends_the_defaults_that_it_shows_and_adds_no_empty_field():
    order = {"amount": 5, "lines": [{"sku": "a"}], "gift": {"sku": "b"}, "method": {"iban": "D"}}
    order["method"]["kind"] = "bank"
    filled = {"lines": [{"sku": "a", "count": 1}], "gift": {"sku": "b", "count": 1}}
    form = Page(Order.model_json_schema(), initial=order).post()
    assert_value(form, order | filled | {"urgent": False})
    assert not any(part.changed for part in form.parts)
    assert_value(Page(group(a=TWO, b=TEXT | {"default": ""}), initial={"a": 1}).post(), {"a": 1})


@pytest.mark.parametrize(
    ("field", "sent", "warned"),
    [
        (TWO, {}, True),
        ({"type": ["integer", "null"], "default": 2}, {"x": None}, False),
        (TEXT | {"default": "2"}, {"x": ""}, False),
        (TEXT | {"default": "2", "minLength": 1}, {}, True),
        (TAGS | {"default": ["a"]}, {"x": []}, False),
    ],
    ids=str,
)
def test_a_default_that_is_cleared_is_not_sent(field, sent, warned):
    page = Page(group(x=field))
    assert ("the workflow may use its default: 2." in words(page.html)) == warned
    assert_value(page.post({"value.x": None if "items" in field else ""}), sent)


def test_a_required_default_cannot_be_cleared_and_a_wrong_one_is_pointed_out():
    assert set(Page(group("x", x=TWO)).post({"value.x": ""}).errors) == {"value.x"}
    page = Page(group(inner=group(x=TWO | {"minimum": 3})))
    assert page.post().errors == {"value.inner.x": ["This must be at least 3."]}


def test_a_default_that_only_stands_for_no_value_is_not_sent():
    class Login(BaseModel):
        password: SecretStr = SecretStr("hunter2")
        note: str | None = None

    schema = Login.model_json_schema()
    schema["properties"]["name"] = TEXT | {"default": "", "minLength": 1}
    assert_value(Page(schema).post(), {})


@pytest.mark.parametrize(
    ("names", "shown"),
    [(["Garden", "Cellar"], "Garden Cellar"), (["Garden"], "r1 r2"), ("ab", "r1 r2")],
)
def test_options_read_as_their_names_where_those_fit(names, shown):
    rooms = {"enum": ["r1", "r2"], "enumNames": names}
    for schema in (rooms, {"type": "array", "items": rooms}, {"anyOf": [rooms, {"const": "r3"}]}):
        assert shown in words(str(SchemaForm(schema)))


def test_a_choice_has_its_names_on_its_buttons_and_sends_its_values(drive, admin):
    run = drive(asks, {"payload": "Room?", "schema": BOOKING["$defs"]["room"]})
    client = signed_in(admin)
    press(client, client.get(f"/inbox/{run.item.pk}"), "Garden")
    assert run.work().state["received"] == "r1"


def test_each_request_of_an_elicitation_keeps_its_own_definitions(drive, admin):
    other = group("room", room={"$ref": "#/definitions/room"}, also={"$ref": "#/$defs/room"})
    other |= {"$id": "urn:other", "definitions": {"room": WHOLE}, "$defs": {"room": TWO}}
    run, client = drive(asks, {"payload": elicitation(a=BOOKING, b=other)}), signed_in(admin)
    with pytest.raises(Invalid, match="whole number"):
        run.decide("submit", {"a": {"name": "Ann"}, "b": {"room": "r1"}})
    page = client.get(f"/inbox/{run.item.pk}")
    assert find_form(page, button="Submit")["value.b.also"].value == "2"
    press(client, page, "Submit", {"value.a.name": "Ann", "value.b.room": "7"})
    sent = {key: each["content"] for key, each in run.work().state["received"]["responses"].items()}
    assert sent == {
        "a": {"name": "Ann", "seats": 2, "dry_run": True, "room": "r2"},
        "b": {"room": 7, "also": 2},
    }


def test_cancelling_an_elicitation_needs_nobody_to_agree(drive):
    save_policy("two", {"workflow": "under_test", "groups": ["finance"], "approvals_needed": 2})
    run = drive(asks, {"payload": elicitation(a=BOOKING)}).decide("cancel")
    assert run.state["received"] == {"responses": {"a": {"action": "cancel"}}}


def test_an_optional_group_with_a_list_that_needs_a_row_can_be_left_alone():
    steps = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    plan = {"type": "object", "properties": {"steps": steps}, "required": ["steps"]}
    schema = {"type": "object", "properties": {"plan": plan}}
    form = SchemaForm(schema, SchemaForm(schema).as_post())
    assert (form.is_valid(), form.value) == (True, {})
