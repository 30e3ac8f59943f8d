from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field

from workflows.errors import Problem
from workflows.lib.json_schema import infer, is_decimal, problems, resolve


class Card(BaseModel):
    kind: Literal["card"]
    last4: str = Field(pattern=r"^\d{4}$")


class Bank(BaseModel):
    kind: Literal["bank"]
    iban: str
    holder: str


class Payment(BaseModel):
    model_config = ConfigDict(extra="forbid")
    amount: Decimal = Field(gt=0, multiple_of=Decimal("0.01"))
    fee: Decimal | None = Field(None, ge=1)
    method: Card | Bank = Field(discriminator="kind")
    backup: Card | Bank | None = None


SCHEMA = Payment.model_json_schema()
GOOD = {"amount": "19.99", "method": {"kind": "card", "last4": "1234"}}
NOT_A_NUMBER = "amount: Enter a number, such as 1250.50."


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"amount": 19.99, "fee": None}, []),
        ({"amount": "1" * 40}, []),
        ({"amount": "-5"}, ["amount: This must be more than 0."]),
        ({"amount": -5}, ["amount: This must be more than 0."]),
        ({"amount": "1.001"}, ["amount: This must be a multiple of 0.01."]),
        ({"amount": "NaN"}, [NOT_A_NUMBER]),
        ({"amount": "abc"}, [NOT_A_NUMBER]),
        ({"amount": "1e999999999"}, [NOT_A_NUMBER]),
        ({"amount": float("nan")}, ["amount: This must be a finite number."]),
        ({"amount": True}, ["amount: This must be a number or text."]),
        ({"fee": "0.5"}, ["fee: This must be at least 1."]),
        ({"other": 1}, ["other: This field is not allowed."]),
        ({"method": {}}, ["method.kind: This field is required."]),
        ({"method": {"kind": "cash"}}, ["method.kind: Choose one of: “card”, “bank”."]),
        (
            {"backup": {"kind": "bank", "last4": "1234"}},
            ["backup.iban: This field is required.", "backup.holder: This field is required."],
        ),
    ],
)
def test_problems_name_the_field_that_is_at_fault(change, expected):
    assert [str(problem) for problem in problems(GOOD | change, SCHEMA)] == expected


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2028-02-29", "2027-02-29"),
        ("date-time", "2030-01-31T09:30:00+08:00", "2030-01-31"),
        ("time", "09:30", "25:00"),
        ("email", "finance@example.com", "finance"),
        ("uuid", "123e4567-e89b-42d3-a456-426614174000", "123e4567"),
        ("uri", "https://example.com/a", "example.com"),
        ("decimal", "10.500", "10,5"),
    ],
)
def test_formats_are_checked(name, good, bad):
    schema = {"type": "string", "format": name}
    assert problems(good, schema) == []
    assert len(problems(bad, schema)) == 1


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "strng"},
        {"required": True},
        {"pattern": "("},
        {"$ref": "#"},
        {"$ref": "#/$defs/gone"},
        {"$ref": "urn:example:elsewhere"},
        {"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}},
    ],
)
def test_nothing_passes_a_broken_schema(schema):
    [problem] = problems("text", schema)
    assert problem.message.startswith("This cannot be checked")


@pytest.mark.parametrize(
    "schema",
    [{"type": "integer"}, {"maxLength": 2}, {"enum": [1]}, {"not": {}}, {"pattern": "^%$"}],
)
def test_messages_never_quote_the_value(schema):
    [problem] = problems("secret", schema)
    assert "secret" not in problem.message
    assert "cannot be checked" not in problem.message


def test_an_older_draft_keeps_its_meaning_and_our_checks():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"format": "date"}]}
    assert [problem.path for problem in problems(["soon", "later"], schema)] == [(0,)]


def test_patterns_know_unicode_classes():
    assert problems("审批", {"pattern": r"^\p{L}+$"}) == []


def test_inferred_schemas_keep_types():
    schema = infer({"n": 3, "id": "007", "any": None, "mixed": [1, "a"], "body": "a\nb"})
    edit = {"n": 2.5, "id": "008", "any": [1], "mixed": [{}], "body": ""}
    assert problems(edit, schema) == []
    assert problems(edit | {"id": 7}, schema) == [Problem(("id",), "This must be text.")]
    assert schema["properties"]["body"]["format"] == "textarea"


def test_decimals_and_references_are_recognised():
    assert [k for k, each in SCHEMA["properties"].items() if is_decimal(each)] == ["amount", "fee"]
    assert resolve({"$ref": "#/$defs/Card", "title": "Mine"}, SCHEMA) == SCHEMA["$defs"]["Card"] | {
        "title": "Mine"
    }
