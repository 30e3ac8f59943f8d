"""Each kind of field, submitted through its rendered HTML."""

import json
import re
from datetime import date
from decimal import Decimal
from typing import Literal

import pytest
from django.http import QueryDict
from pydantic import BaseModel, Field

from approvals.forms import MISSING, SchemaForm
from tests.html_forms import find_form
from workflows.errors import Problem
from workflows.lib.json_schema import infer

TEXT, NUMBER, WHOLE = {"type": "string"}, {"type": "number"}, {"type": "integer"}
DECIMAL = {"type": "string", "format": "decimal"}
TAGS = {"type": "array", "items": {"enum": ["a", "b", "c"]}}


class Card(BaseModel):
    kind: Literal["card"] = "card"
    last4: str


class Bank(BaseModel):
    kind: Literal["bank"] = "bank"
    iban: str


class Line(BaseModel):
    sku: str
    count: int = Field(1, ge=1)


class Order(BaseModel):
    amount: Decimal = Field(gt=0, description="Before tax.")
    due: date | None = None
    urgent: bool = False
    lines: list[Line] = []
    gift: Line | None = None
    method: Card | Bank = Field(discriminator="kind")


class Tree(BaseModel):
    name: str
    children: list["Tree"] = []
    parent: "Tree | None" = None


class Page:
    """A form on a page, which each post renders again."""

    def __init__(self, schema, **options):
        self.schema, self.options = schema, options
        self.form = SchemaForm(schema, **options)

    @property
    def html(self):
        return f"<form>{self.form}<button>Send</button></form>"

    def post(self, changes=None, button=None):
        data = find_form(self.html).submit(changes, button=button)
        self.form = SchemaForm(self.schema, data, **self.options)
        return self.form


def assert_value(form, expected):
    assert form.is_valid(), form.errors
    assert json.dumps(form.value) == json.dumps(expected)


@pytest.mark.parametrize(
    ("schema", "initial", "typed", "expected"),
    [
        (TEXT, MISSING, " 007 ", " 007 "),
        (TEXT, "a\nb", "a\nc\n", "a\nc\n"),
        (TEXT, "a\r\nb", "a\nc\nd", "a\r\nc\r\nd"),
        (TEXT, "a\r\nb\nc\nd", "a\nb\nc\ne", "a\r\nb\nc\ne"),
        (TEXT, "a\x00", "b\ufffd", "b\x00"),
        (NUMBER, 3, "4", 4),
        (NUMBER, 3, "2.5", 2.5),
        (NUMBER, 3.0, "4", 4.0),
        (NUMBER, 10.125, "10.125", 10.125),
        (WHOLE, MISSING, "10,500", 10500),
        (DECIMAL, MISSING, "¥50,000.00", "50000.00"),
        ({"type": "boolean"}, MISSING, "false", False),
        ({"type": ["boolean", "null"]}, True, "", None),
        ({"type": ["string", "null"]}, "x", "", None),
        ({"type": "string", "format": "date"}, MISSING, "2030-01-31", "2030-01-31"),
        ({"enum": ["low", "high"]}, MISSING, "high", "high"),
        ({"enum": [1, "1", None, ""]}, MISSING, '"1"', "1"),
        ({"oneOf": [{"const": 1, "title": "One"}, {"const": 2}]}, MISSING, "2", 2),
        (TAGS, ["c", "a"], ["a", "b", "c"], ["c", "a", "b"]),
        (TAGS, ["c"], None, []),
        ({}, MISSING, '{"a": [1.0, null]}', {"a": [1.0, None]}),
        ({}, MISSING, "null", None),
    ],
)
def test_typed_text_becomes_a_value_of_the_right_type(schema, initial, typed, expected):
    assert_value(Page(schema, initial=initial).post({"value": typed}), expected)


def test_a_sign_must_fit_the_currency_beside_it_or_else_the_questions():
    money = {"type": "object", "properties": {"amount": DECIMAL, "currency": TEXT}}
    page = Page(money, initial={"amount": "1", "currency": "CNY"}, currency="GBP")
    assert page.post({"value.amount": "€500"}).errors == {"value.amount": ["“€500” is not in CNY."]}
    assert_value(page.post({"value.currency": "eur"}), {"amount": "500", "currency": "eur"})
    page = Page(DECIMAL, currency="GBP")
    assert page.post({"value": "$500"}).errors == {"value": ["“$500” is not in GBP."]}
    assert_value(page.post({"value": "£500"}), "500")


@pytest.mark.parametrize(
    ("schema", "typed", "error"),
    [
        (TEXT, "", "required"),
        (TEXT | {"maxLength": 2}, "abc", "at most 2"),
        (NUMBER, "10.500", "10500 or 10.5"),
        (NUMBER, "10000.000000000000001", "too many digits"),
        (WHOLE, "2.5", "whole number"),
        (WHOLE, "9" * 30, "too many digits"),
        (DECIMAL | {"minimum": 1}, "0.5", "at least 1"),
        ({"type": "string", "format": "email"}, "<b>", "email address"),
        ({}, "{oops", "not valid JSON"),
        ({}, "NaN", "finite"),
        ({"type": "object"}, "[]", "must be an object"),
        ({"$ref": "#"}, "1", "cannot be checked"),
    ],
)
def test_an_error_stands_beside_its_field_and_keeps_what_was_typed(schema, typed, error):
    page = Page(schema)
    form = page.post({"value": typed})
    assert not form.is_valid()
    [message] = form.errors["value"]
    assert error in message
    control = find_form(page.html)["value"]
    assert (control.value, control.attrs["aria-invalid"]) == (typed, "true")
    assert "id_value_error" in control.attrs["aria-describedby"]
    assert 'id="id_value_error"' in page.html


@pytest.mark.parametrize("schema", [{"type": "boolean"}, {"enum": list("abcdef")}])
def test_nothing_is_chosen_for_the_reviewer(schema):
    assert Page(schema).post().errors == {"value": ["This field is required."]}


@pytest.mark.parametrize("schema", [TEXT, {}, TAGS, Line.model_json_schema()])
def test_an_optional_form_left_empty_has_no_value(schema):
    form = Page(schema, required=False).post()
    assert form.is_valid()
    assert form.value is MISSING


def test_a_pydantic_form_is_filled_in_without_javascript():
    page = Page(Order.model_json_schema())
    assert set(page.post().errors) == {"value.amount", "value.method"}
    form = page.post({"value.amount": "12,50", "value.method": "2"})
    assert (form.reshaped, form.is_valid(), form.errors) == (True, False, {})
    page.post({"value.method:2.iban": "DE02"}, button="Add an item")
    assert page.post().errors == {"value.lines.0.sku": ["This field is required."]}
    assert find_form(page.html)["value.lines.0.count"].value == "1"
    page.post({"value.lines.0.sku": "007", "value.gift": "1"})
    form = page.post({"value.gift:1.sku": "pen"})
    expected = {"amount": "12.50", "urgent": False, "lines": [{"sku": "007", "count": 1}]}
    expected["gift"] = {"sku": "pen", "count": 1}
    assert_value(form, expected | {"method": {"kind": "bank", "iban": "DE02"}})
    assert Order.model_validate(form.value).amount == Decimal("12.50")


def test_an_edit_starts_on_its_branch_and_can_clear_an_object():
    order = {"amount": 5, "gift": {"sku": "pen", "count": 2}, "urgent": True}
    order["method"] = {"kind": "bank", "iban": "DE02"}
    page = Page(Order.model_json_schema(), initial=order)
    assert_value(page.post(), order)
    assert page.post({"value.gift": ""}).reshaped
    assert_value(page.post(), order | {"gift": None})


def test_rows_keep_their_own_originals_when_another_is_removed():
    rows = [1, 2.0, 10.125]
    page = Page(infer(rows), initial=rows)
    assert page.post(button="remove value.0").reshaped
    page.post(button="Add an item")
    assert page.post().errors == {"value.3": ["Fill this in, or remove it."]}
    assert_value(page.post({"value.3": "7"}), [2.0, 10.125, 7])


def test_a_button_of_one_form_reshapes_its_neighbour_too():
    rows = {"type": "array", "items": TEXT}
    page = find_form(f"<form>{SchemaForm(rows, prefix='a')}{SchemaForm(TEXT, prefix='b')}</form>")
    neighbour = SchemaForm(TEXT, page.submit(button="Add an item"), prefix="b")
    assert (neighbour.reshaped, neighbour.errors) == (True, {})


@pytest.mark.parametrize(
    "query", ["value.lines:rows=x", "value.lines:rows=" + "1," * 500, "value.urgent=maybe"]
)
def test_a_damaged_post_is_refused(query):
    order = {"amount": 5, "method": {"kind": "bank", "iban": "DE02"}}
    assert not SchemaForm(Order.model_json_schema(), QueryDict(query), initial=order).is_valid()


def test_a_recursive_schema_ends_in_the_json_editor():
    page = Page(Tree.model_json_schema())
    page.post({"value.name": "top"}, button="Add an item")
    form = page.post({"value.children.0": '{"name": "leaf"}'})
    assert_value(form, {"name": "top", "children": [{"name": "leaf"}]})


def test_later_problems_go_beside_their_fields_or_to_the_top():
    page = Page(Line.model_json_schema())
    form = page.post({"value.sku": "x"})
    assert form.is_valid()
    form.add_problems([Problem(("sku",), "Unknown."), Problem(("gone",), "<Late>")])
    assert not form.is_valid()
    assert form.errors == {"value.sku": ["Unknown."], "__all__": ["gone: <Late>"]}
    assert "gone: &lt;Late&gt;" in page.html


def test_only_changed_fields_are_marked_and_show_their_earlier_value():
    value = {"to": "<old>", "n": 1000, "same": "x"}
    page = Page(infer(value), initial=value)
    page.post({"value.to": "new", "value.n": "1 000"})
    assert page.html.count("sf-changed") == 1
    assert re.findall(r'class="sf-was">.*<span>(.*)</span>', page.html) == ["&lt;old&gt;"]


def test_ids_are_unique_across_forms_with_one_prefix():
    schema = Order.model_json_schema()
    html = "".join(str(SchemaForm(schema, id_prefix=name)) for name in ("edit", "submit"))
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' for="([^"]+)"', html)) <= set(ids)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": [], "enum": 3, "title": 4},
        {"properties": {"a": 1, "b": {"type": {}}, "c": {"anyOf": [3, None]}}, "required": 5},
        {"type": "array", "items": TEXT, "minItems": 10**9, "maxItems": "x"},
        {"type": "string", "format": [], "maxLength": "long"},
    ],
)
def test_a_broken_schema_renders_and_accepts_nothing(schema):
    assert not Page(schema).post().is_valid()


MOMENT = {"type": "string", "format": "date-time"}


@pytest.mark.parametrize(
    ("given", "clock", "zone"),
    [
        ("2030-01-31T09:30:00Z", "2030-01-31T09:30", "+00:00"),
        ("2030-01-31t09:00:15.123456789-00:00", "2030-01-31T09:00:15", "+00:00"),
        ("2030-01-31 00:00+01:23", "2030-01-31T00:00", "+01:23"),
        ("2030-01-31T09:30:00", "2030-01-31T09:30", "none"),
    ],
)
def test_a_time_is_shown_in_its_own_offset_and_goes_back_untouched(given, clock, zone):
    page = Page(MOMENT | {"default": given})
    form = find_form(page.html)
    assert (form["value"].type, form["value"].value) == ("datetime-local", clock)
    assert form["value:zone"].sent() == [zone]
    assert_value(page.post(), given)
    # Browsers differ on whether they send zero seconds.
    assert_value(page.post({"value": f"{clock}:00"[:19]}), given)


@pytest.mark.parametrize(
    ("initial", "typed", "expected"),
    [
        (MISSING, {"value": "2030-01-31T09:30"}, "2030-01-31T09:30:00Z"),
        (MISSING, {"value": "2030-01-31T09:30", "value:zone": "none"}, "2030-01-31T09:30:00"),
        (MISSING, {"value": "2030-01-31 09:30-03:30"}, "2030-01-31T09:30:00-03:30"),
        ("2030-01-31T09:30+08:00", {"value": "2030-02-01T10:00:05"}, "2030-02-01T10:00:05+08:00"),
        ("2030-01-31T09:30Z", {"value:zone": "+05:45"}, "2030-01-31T09:30:00+05:45"),
        ("2030-01-31T09:30Z", {"value": ""}, None),
        (None, {"value:zone": "+08:00"}, None),
    ],
)
def test_a_time_is_sent_with_the_offset_beside_it(initial, typed, expected):
    assert_value(Page({"anyOf": [MOMENT, {"type": "null"}]}, initial=initial).post(typed), expected)


def test_a_time_that_cannot_be_read_is_refused_and_kept():
    page = Page(MOMENT)
    assert not page.post({"value": "2030-02-30T09:30"}).is_valid()
    box = find_form(page.html)["value"]
    assert (box.type, box.value) == ("text", "2030-02-30T09:30")
    assert not SchemaForm(MOMENT, QueryDict("value=2030-01-31T09:30&value:zone=Mars")).is_valid()


def test_a_form_can_be_given_the_post_that_would_make_a_value():
    schema = Order.model_json_schema()
    schema["properties"] |= {"tags": TAGS, "at": {"type": "string", "format": "date-time"}}
    old = {"amount": "5", "urgent": False, "lines": [], "tags": ["a"], "at": "2030-01-31T09:30:00Z"}
    old["method"] = {"kind": "card", "last4": "1234"}
    new = old | {"urgent": True, "lines": [{"sku": "a", "count": 3}], "tags": []}
    new |= {"at": "2030-01-31T09:30:00+08:00", "method": {"kind": "bank", "iban": "DE02"}}
    assert_value(SchemaForm(schema, SchemaForm(schema, initial=new).as_post(), initial=old), new)
