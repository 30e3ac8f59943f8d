"""What the order rules may say, as the API writes them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, WithJsonSchema

from approvals.models import OrderRules, Policy
from approvals.order_rules import plain_key
from approvals.policies.conditions import IN_LIST
from approvals.policies.samples import SIGNALS
from approvals.policies.spec import Condition, Name, Strict, validated
from approvals.questions.helpers import exact_amount
from workflows.errors import Invalid, Problem

Document = dict[str, Any]
# What a read adds. A document that is sent back may still hold them.
READ_ONLY = ("version", "saved_by", "saved_at", "limit_in_force", "warnings")
MOST_RULES, MOST_LISTS = 100, 50


def _number(lowest: int, highest: int, *, may_be_lowest: bool = True) -> Any:
    def check(value: Any) -> Any:
        number = exact_amount(value)
        if number is None or not lowest <= number <= highest:
            bounds = {"lowest": lowest, "highest": f"{highest:,}"}
            raise ValueError(_("Give a number from %(lowest)s to %(highest)s.") % bounds)
        if number == lowest and not may_be_lowest:
            raise ValueError(_("It must be more than 0."))
        return value

    return Annotated[Any, AfterValidator(check), WithJsonSchema({"type": ["number", "string"]})]


def _code(text: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", text):
        raise ValueError(_("Write a currency as three letters, such as GBP."))
    return text.upper()


def _entry(value: Any) -> Any:
    if not plain_key(value):
        raise ValueError(_("An entry is a text or a number."))
    return value


Limit: Any = _number(0, 10**15)
Rate: Any = _number(0, 10**9, may_be_lowest=False)
Percent: Any = _number(0, 100)
Currency = Annotated[str, AfterValidator(_code)]
ShortName = Annotated[Name, Field(max_length=100)]
Entry = Annotated[Any, AfterValidator(_entry), WithJsonSchema({"type": ["string", "number"]})]


class OrderRule(Strict):
    name: ShortName
    action: Literal["review", "block", "allow"]
    when: list[Condition] = Field([], max_length=50)


class OrderRulesSpec(Strict):
    limit: Limit | None = None
    currency: Currency | None = None
    rates: dict[Currency, Rate] | None = Field(None, description="What one of each is worth.")
    sample_percent: Percent | None = None
    lists: dict[ShortName, list[Entry]] | None = Field(None, max_length=MOST_LISTS)
    rules: list[OrderRule] | None = Field(None, max_length=MOST_RULES)


def as_stored(given: Any) -> Document:
    """Without the fields that say nothing. Raises `Invalid`."""
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if name not in READ_ONLY}
    fields = validated(OrderRulesSpec, given).model_dump()
    document = {name: value for name, value in fields.items() if value not in (None, {}, [])}
    if not exact_amount(document.get("sample_percent")):
        document.pop("sample_percent", None)
    if problems := [*_rate_problems(document), *_rule_problems(document), *_lost_lists(document)]:
        raise Invalid(problems)
    return document


def _rate_problems(document: Document) -> Iterator[Problem]:
    rates = document.get("rates", {})
    if rates and "currency" not in document:
        yield Problem(("currency",), _("Rates need the currency that they convert to."))
    elif rates and exact_amount(rates.get(document["currency"], 1)) != 1:
        yield Problem(("rates",), _("The rate of %(currency)s itself is 1.") % document)


def _rule_problems(document: Document) -> Iterator[Problem]:
    names = set()
    for place, rule in enumerate(document.get("rules", [])):
        if rule["name"] in names:
            yield Problem(("rules", place, "name"), _("Another rule has this name."))
        names.add(rule["name"])
        for number, each in enumerate(rule["when"]):
            at = ("rules", place, "when", number)
            if each["op"] == IN_LIST and each["value"] not in document.get("lists", {}):
                yield Problem((*at, "value"), _("There is no list named “%(value)s”.") % each)
            if each["field"].partition(".")[0] == "history" and each["field"] not in SIGNALS:
                message = _("There is no such signal. Choose from: %(names)s.")
                yield Problem((*at, "field"), message % {"names": ", ".join(SIGNALS)})


def _lost_lists(document: Document) -> Iterator[Problem]:
    lost = OrderRules.in_force().lists.keys() - document.get("lists", {}).keys()
    for name, when in Policy.objects.values_list("name", "when") if lost else ():
        for each in (e for e in when if e["op"] == IN_LIST and e["value"] in lost):
            message = _("The policy “%(name)s” uses the list “%(value)s”.")
            yield Problem(("lists",), message % {"name": name, "value": each["value"]})
