"""An edit form that is submitted untouched gives back what it was given."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from approvals.forms import SchemaForm
from tests.html_forms import find_form
from workflows.lib.json_schema import infer

AWKWARD = ["", " ", "\n", "\nx", "a\r\nb\rc\n", " x ", "\x00", "007", "10.500", "</textarea>&amp;"]
KEYS = ["a", "a.b", "a:rows", "0", "items", "values", "$ref", "$schema", "type", "__all__"]
texts = st.sampled_from(AWKWARD) | st.text(max_size=12)
scalars = (
    st.none()
    | st.booleans()
    | st.sampled_from([1, 1.0, -0.0, 10.125, 1e300, 2**64 - 1])
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(KEYS) | texts, inner, max_size=4)
    ),
    max_leaves=12,
)
seeded = settings(
    max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


def submit(schema, initial, changes=None):
    page = find_form(f"<form>{SchemaForm(schema, initial=initial)}</form>")
    return SchemaForm(schema, page.submit(changes), initial=initial)


def assert_unchanged(schema, value):
    form = submit(schema, value)
    assert form.is_valid(), form.errors
    assert json.dumps(form.value) == json.dumps(value)
    assert not any(part.touched for part in form.parts)


@seeded
@given(values)
def test_any_value_comes_back_identical(value):
    assert_unchanged(infer(value), value)
    assert_unchanged({}, value)


@seeded
@given(values)
def test_editing_one_field_leaves_unlisted_keys_identical(value):
    schema = {"type": "object", "properties": {"note": {"type": "string"}}}
    form = submit(schema, {"rest": value, "note": "old"}, {"value.note": "new"})
    assert form.is_valid(), form.errors
    assert json.dumps(form.value) == json.dumps({"rest": value, "note": "new"})


@seeded
@given(values, values)
def test_a_value_that_does_not_fit_its_schema_is_still_kept(value, other):
    assert json.dumps(submit(infer(other), value).value) == json.dumps(value)


@pytest.mark.parametrize("text", AWKWARD)
def test_awkward_text_comes_back_as_a_value_and_as_a_key(text):
    for value in (text, {text: text}, [text]):
        assert_unchanged(infer(value), value)


@pytest.mark.parametrize(
    "value",
    [
        {"text": "line\r\n" * 120_000},
        {"rows": [{"n": n, "sku": f"{n:05}"} for n in range(3000)]},
        {f"key{n}": n for n in range(3000)},
        {f"a{n}": {f"b{m}": m for m in range(30)} for n in range(30)},
        json.loads('{"a":' * 60 + "1" + "}" * 60),
    ],
    ids=["long", "rows", "wide", "square", "deep"],
)
def test_huge_values_get_few_fields(value):
    assert len(SchemaForm(infer(value), initial=value).fields) < 10
    assert_unchanged(infer(value), value)
