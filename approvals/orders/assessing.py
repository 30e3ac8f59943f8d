"""Judges the order of a run that is under way, and records by what."""

from decimal import Decimal
from time import sleep
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from approvals import audit, conf, order_rules
from approvals.models import Approval, Order, OrderRules, OrderSource
from approvals.models.orders import takes_orders
from approvals.order_rules import Verdict
from approvals.orders import backlog, block_list, second_look
from approvals.orders.history import past_of
from approvals.orders.judging import Rules, judge
from approvals.orders.reading import read_into
from approvals.questions import Question, kind_of
from approvals.questions.kinds.order import SAMPLED
from approvals.questions.order_reasons import Assessment
from approvals.signals import item_drafted
from workflows.db import clock, commits
from workflows.db import threads as db_threads
from workflows.db.compiled import compiled
from workflows.db.writes import update
from workflows.lib.values import jsonable, same
from workflows.models import Run

OUTCOMES = {"pass": "passed", "allow": "passed", "review": "held", "block": "blocked"}
FROM_THE_ORDER = ("order_id", "amount", "currency", "details", "customer", "placed_at", "position")


class NotYet(NamedTuple):
    """What must happen before the order can be judged."""

    lacks_history: bool = False
    seconds: float = 0


def assess_in_run(run_id: UUID, order: dict[str, Any]) -> Verdict:
    """Called in the node's own thread, which is the one to do any waiting."""
    has_waited = False
    while True:
        found = db_threads.submit_sharing("judge", _assess, run_id, order, has_waited).result()
        if not isinstance(found, NotYet):
            break
        if found.lacks_history:
            backlog.catch_up()
        else:
            sleep(found.seconds)
            has_waited = True
    return Verdict("pass" if found["verdict"] == "allow" else found["verdict"], _reason(found))


def _assess(run_id: UUID, order: dict[str, Any], has_waited: bool) -> Assessment | NotYet:
    sources, stored = backlog.sources(), next(iter(_record(run_id=run_id)), None)
    if backlog.lacking(sources):
        return NotYet(lacks_history=True)
    record = _read(run_id, order, stored)
    # A node that runs again, as after a crash, gets the verdict that is on record.
    if stored and stored.assessment and _is_same(stored, record):
        return dict(stored.assessment)
    # Asked before the rules are read, so that a block that begins in between is in one of them.
    is_being_blocked = bool(record.customer) and block_list.is_joining(record.customer)
    rules = Rules(OrderRules.in_force())
    if not has_waited and (seconds := _time_to_settle(record, rules)) > 0:
        return NotYet(seconds=seconds)
    found = jsonable(judge(rules, record, past_of(record, rules)))
    if is_being_blocked and found["verdict"] != "block":
        found |= {"verdict": "review", "being_blocked": True}
    return _keep(record, stored, found, rules, sources)


def _read(run_id: UUID, order: Any, stored: Order | None) -> Order:
    """The order as the graph now has it, which a fork may have edited."""
    arrived_at = stored.arrived_at if stored else clock.now()
    if record := read_into(Order(run_id=run_id, arrived_at=arrived_at), order):
        return record
    raise ValueError("An order needs an order_id, and an amount above 0 and below 10^15.")


def _is_same(one: Order, other: Order) -> bool:
    return same(*([e.order_id, e.amount, e.currency, e.details] for e in (one, other)))


def _time_to_settle(record: Order, rules: Rules) -> float:
    """Of two orders that are sent together, the one that was placed first may arrive second."""
    if not (rules.uses_history and record.customer and record.placed_at != record.arrived_at):
        return 0
    waited = (clock.now() - record.arrived_at).total_seconds()
    return conf.ORDER_SETTLE_SECONDS.value - max(waited, 0)


@commits.leased("judge")
def _keep(
    record: Order, stored: Order | None, found: Assessment, rules: Rules, sources: list[OrderSource]
) -> Assessment:
    has_passed = OUTCOMES[found["verdict"]] == Order.Outcome.PASSED
    # A run's id is random, and does not change if the node runs again.
    found["sampled"] = has_passed and record.run_id.int % 10**6 < rules.sample_percent * 10**4
    judged = {
        "verdict": found["verdict"],
        "assessment": found,
        "judged_at": clock.now(),
        "outcome": OUTCOMES[found["verdict"]],
    }
    if stored is None:
        vars(record).update(judged)
        Order.objects.bulk_create([record], ignore_conflicts=True)
    elif not stored.assessment:
        edited = {} if _is_same(stored, record) else {n: getattr(record, n) for n in FROM_THE_ORDER}
        if not update(Order, {"pk": stored.pk, "outcome": ""}, **judged, **edited):
            # Another attempt was first, or the run was cancelled.
            return dict(_record(run_id=record.run_id)[0].assessment or found)
    if not rules.has_own_limit:
        _note_limit(rules.limit, sources)
    if found["sampled"]:
        second_look.ask_for(record, SAMPLED)
    if rules.version:
        [workflow] = _workflow(run_id=record.run_id)
        data = {"key": record.order_id, **found}
        audit.record("order.judged", run_id=record.run_id, workflow=workflow, data=data)
    return found


def _note_limit(limit: Decimal, sources: list[OrderSource]) -> None:
    """The trail shows a change of `HITL_ORDER_LIMIT` with the first order that it judges."""
    for each in sources:
        if each.limit and Decimal(each.limit) == limit:
            continue
        as_read = OrderSource.objects.filter(pk=each.pk, limit=each.limit)
        if as_read.update(limit=str(limit)) and each.limit:
            data = {"from": each.limit, "to": str(limit)}
            audit.record("order_limit.changed", workflow=each.workflow, data=data)


def _reason(found: Assessment) -> str:
    def names(rules: list[dict[str, Any]]) -> str:
        return ", ".join(f"“{each['name']}”" for each in rules)

    against = [each for each in found["rules"] if each["action"] != "allow"]
    if found["verdict"] == "block":
        sure = [each for each in against if each["action"] == "block" and not each["doubt"]]
        return f"Blocked by {names(sure)}."
    said = [order_rules.above(Decimal(found["limit"]), found["currency"])] * found["above_limit"]
    if found.get("being_blocked"):
        said.append("This customer is being blocked.")
    if found["amount"] is None:
        said.append(f"There is no rate from {found['own_currency']} to {found['currency']}.")
    return " ".join([*said, *([f"Held by {names(against)}."] if against else [])])


@receiver(item_drafted)
def attach_assessment(approval: Approval, question: Question, **kwargs: Any) -> None:
    kind, payload = kind_of(question.kind), approval.pause.payload
    if approval.workflow == conf.SECOND_LOOK_WORKFLOW:
        for stored in _record(run_id=UUID(payload["run"])):
            approval.known = _afresh(stored, payload)
    elif kind.is_order or (kind.starts_fork and takes_orders(approval.workflow)):
        order = payload["state"] if kind.starts_fork else payload
        for stored in _record(run_id=approval.run_id):
            record = read_into(Order(arrived_at=stored.arrived_at), order)
            is_judged = stored.assessment and record and _is_same(stored, record)
            approval.known = stored.assessment if is_judged else _afresh(stored, order)


def _afresh(stored: Order, order: Any) -> Assessment | None:
    """How it would be judged now. For one that was edited, or that has no record of that."""
    record, rules = (
        read_into(Order(arrived_at=stored.arrived_at), order),
        Rules(OrderRules.in_force()),
    )
    return jsonable(judge(rules, record, past_of(record, rules))) if record else None


@compiled
def _record(*, run_id: UUID) -> QuerySet[Order]:
    return Order.objects.filter(run=run_id)


@compiled
def _workflow(*, run_id: UUID) -> QuerySet[Run, str]:
    return Run.objects.filter(pk=run_id).order_by().values_list("workflow", flat=True)


order_rules.judges[:] = [assess_in_run]
