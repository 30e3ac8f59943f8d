"""A schema's patterns mean what they do in JavaScript, wherever they stand."""

import pytest

from workflows.lib.json_schema import patterns, problems
from workflows.lib.json_schema.validation import fault_in

# Each pattern, with a text that it takes and texts that it refuses, as RegExp does with flag `u`.
ECMA = [
    (r"^\d{4}$", "1234", ["1234\n", "１２３４", "١٢٣٤"]),
    (r"^[\d,]+$", "1,2", ["１,２"]),
    (r"^[^\D]\D$", "1１", ["１１", "11"]),
    (r"^\w+$", "a_1", ["é", "审批"]),
    (r"^[\W]$", "é", ["e"]),
    (r"\bid\b", "éidé", ["aid"]),
    (r"^\s$", "\ufeff", ["\x1c", "\x85"]),
    (r"^.$", "😀", ["\n", "\r", "\u2028"]),
    (r"^[$.]\$\.$", "$$.", ["a$.", "$$a"]),
    (r"^[^]$|[]", "\n", ["", "ab"]),
    (r"^[[a&&b|]+$", "[&|", ["c"]),
    (r"^\cJ\u{1F600}\uD83D\uDE00[\u{4E00}-\u{9FFF}]$", "\n😀😀审", ["cJ"]),
    (r"^(?<quote>')?a\k<quote>$", "a", ["'a"]),
    (r"^(')?a\1$", "a", ["'a"]),
    (r"^\p{Script=Han}\P{L}$", "审1", ["a1", "审批"]),
    (r"^(?s:.).$", "\na", ["\n\n"]),
]
# JavaScript refuses these, but schemas made in Python have them.
PYTHON = [
    (r"(?i)^ord\-\d+$", "ORD-1", ["ORD-1\n", "ORD-１"]),
    (r"\A(?P<n>[\w-.]+)\Z", "a-b.c", ["a,b"]),
    (r"(?m)^b$", "a\nb\nc", ["ab"]),
    (r"(?s)^a.b$", "a\nb", ["ab"]),
    (r"^[[:alpha:]][^]]$", "ab", ["a]", "1b"]),
    ("(?x) ^ a  # [ or (\n [ ] $", "a ", ["a"]),
]
# A schema in which the pattern decides whether a field of this name may be 1.
PLACES = {
    "propertyNames": lambda p: {"propertyNames": {"pattern": p}},
    "patternProperties": lambda p: {"not": {"patternProperties": {p: {"type": "string"}}}},
    "no others": lambda p: {"patternProperties": {p: {}}, "additionalProperties": False},
    "typed others": lambda p: {
        "patternProperties": {p: {}},
        "additionalProperties": {"type": "string"},
    },
    "unevaluated": lambda p: {
        "allOf": [{"$ref": "#/$defs/named"}],
        "$defs": {"named": {"patternProperties": {p: {}}}},
        "unevaluatedProperties": False,
    },
}
places = pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)


@pytest.mark.parametrize(("pattern", "good", "bad"), ECMA + PYTHON)
def test_what_a_pattern_takes(pattern, good, bad):
    schema = {"pattern": pattern}
    assert (fault_in(schema), problems(good, schema)) == ("", [])
    for text in bad:
        [problem] = problems(text, schema)
        assert problem.message.startswith("This must match the pattern")


@places
def test_patterns_of_field_names_are_read_the_same_way(place):
    schema = place(r"^\p{L}\d$")
    assert (fault_in(schema), problems({"审1": 1}, schema)) == ("", [])
    for name in ["审1\n", "审１"]:
        [problem] = problems({name: 1}, schema)
        assert "cannot be checked" not in problem.message


@places
def test_a_broken_pattern_is_found_before_any_value_meets_it(place):
    assert "missing )" in fault_in(place(r"\d("))


@places
def test_a_pattern_that_takes_for_ever_is_stopped(place, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.01)
    [problem] = problems({"a" * 60 + "!": 1}, place(r"^(a|aa)+$"))
    assert "takes too long" in problem.message


@pytest.mark.parametrize(
    ("value", "allowed"),
    [
        ({"kind": "card", "last4": "1"}, True),
        ({"kind": "bank", "last4": "1"}, False),
        ({"kind": "bank", "iban": "1"}, True),
        ({"kind": "bank", "note": "a", "by": "b"}, True),
        ({"kind": "bank", "by": "b"}, False),
        ({"kind": "bank", "note": 1}, False),
    ],
)
def test_only_the_branches_that_apply_make_a_field_known(value, allowed):
    schema = {
        "if": {"properties": {"kind": {"const": "card"}}},
        "then": {"properties": {"last4": {}}},
        "else": {"properties": {"kind": {}, "iban": {}}},
        "anyOf": [{"properties": {"note": {"type": "string"}}}, True],
        "dependentSchemas": {"note": {"properties": {"by": {}}}},
        "unevaluatedProperties": False,
    }
    assert (problems(value, schema) == []) is allowed
