"""Reading, rehearsing and writing the order rules."""

from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _
from ninja import Query, Router
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from approvals.api.changes import Waiting, answer
from approvals.api.requests import Request, documented_body, json_object
from approvals.config import changing
from approvals.config.sections import ORDER_RULES
from approvals.models import OrderRules
from approvals.orders import reports, spec, versions
from approvals.orders.advice import findings
from approvals.orders.rehearsal import Changed, Rehearsal, rehearse
from workflows.errors import Conflict

router = Router(tags=["order rules"])


class RulesOut(TypedDict):
    version: int
    limit: Any
    limit_in_force: Any
    currency: str | None
    rates: dict[str, Any]
    sample_percent: Any
    lists: dict[str, list[Any]]
    rules: list[dict[str, Any]]
    saved_by: str | None
    saved_at: datetime | None


class SavedRules(RulesOut):
    warnings: list[str]


class Version(BaseModel):
    version: int | None = Field(None, ge=0, description="By default, the one in force.")


class Guard(BaseModel):
    if_version: int | None = Field(None, description="409 unless this version is still in force.")


class ChangedOut(TypedDict):
    count: int
    outcomes: dict[str, int]
    examples: list[str]


class WeekOut(TypedDict):
    week: date
    orders: int
    review: int
    block: int
    rules: dict[str, int]


class OrderRehearsal(TypedDict):
    orders: int
    review: int
    block: int
    rules: dict[str, int]
    above_limit: int
    weeks: list[WeekOut]
    newly_held: ChangedOut
    newly_blocked: ChangedOut
    released: ChangedOut
    curve: list[dict[str, Any]]
    warnings: list[str]


class Report(TypedDict):
    limit: dict[str, int]
    rules: dict[str, dict[str, int]]
    second_looks: dict[str, int]


@router.get("/order-rules", response=RulesOut)
def get_order_rules(request: Request, query: Query[Version]) -> Any:
    return versions.describe(versions.readable_version(request.auth, query.version))


@router.put(
    "/order-rules",
    response={200: SavedRules, 202: Waiting},
    openapi_extra=documented_body(spec.OrderRulesSpec),
)
def put_order_rules(request: Request, query: Query[Guard]) -> Any:
    """Replaces the whole document. Orders that have been judged keep their verdicts."""
    changing.require_editor(request.auth)
    document = spec.as_stored(json_object(request))
    warnings = _warnings(rehearse(document))
    with versions.locked() as stored:
        if query.if_version not in (None, stored.version):
            raise Conflict(_("The order rules are now at version %(version)d.") % vars(stored))
        result = changing.change(request.auth, ORDER_RULES, ORDER_RULES, document)
        return answer(result, versions.describe(OrderRules.in_force()), warnings)


@router.post(
    "/order-rules/rehearsal",
    response=OrderRehearsal,
    openapi_extra=documented_body(spec.OrderRulesSpec),
)
def rehearse_order_rules(request: Request) -> OrderRehearsal:
    """Replays the stored orders under this document, and changes nothing."""
    changing.require_editor(request.auth)
    found = rehearse(spec.as_stored(json_object(request)))
    return OrderRehearsal(
        orders=found.orders,
        review=found.verdicts["review"],
        block=found.verdicts["block"],
        rules={each["name"]: found.matches[each["name"]] for each in found.rules.rules},
        above_limit=found.above_limit,
        weeks=[
            WeekOut(
                week=monday,
                orders=week.verdicts.total(),
                review=week.verdicts["review"],
                block=week.verdicts["block"],
                rules=week.matches,
            )
            for monday, week in sorted(found.weeks.items())
        ],
        newly_held=_changed(found.newly_held),
        newly_blocked=_changed(found.newly_blocked),
        released=_changed(found.released),
        curve=[{"limit": f"{limit.normalize():f}", "review": n} for limit, n in found.curve],
        warnings=_warnings(found),
    )


@router.get("/order-rules/report", response=Report)
def report_on_order_rules(request: Request) -> Report:
    """How often people agreed with each rule, and what second looks found."""
    versions.readable_version(request.auth)
    records = {name: vars(each) for name, each in reports.agreement().items()}
    counts = reports.second_looks().counts
    return Report(
        limit=records.pop(reports.LIMIT, vars(reports.Record())),
        rules=records,
        second_looks={name: counts[name] for name in ("asked", "right", "wrong")},
    )


def _warnings(found: Rehearsal) -> list[str]:
    return [each.message for each in findings(found)]


def _changed(changed: Changed) -> ChangedOut:
    examples = [order.order_id for _amount, order, _found in changed.examples]
    return ChangedOut(count=changed.count, outcomes=changed.outcomes, examples=examples)
