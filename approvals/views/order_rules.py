"""The order rules: how they have done, their editor with its rehearsal, and earlier versions."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.conf import CHANGE_WORKFLOW
from approvals.config import changing
from approvals.config.sections import ORDER_RULES
from approvals.display.order_rehearsal import laid_out
from approvals.display.sentences import RULE_ACTIONS
from approvals.forms.fields.base import RESHAPE
from approvals.forms.order_rules import RulesEditor
from approvals.models import Approval, Order, OrderRules
from approvals.orders import backlog, reports, spec, versions
from approvals.orders.advice import OWN_FIELDS, findings
from approvals.orders.rehearsal import Rehearsal, rehearse
from approvals.policies.samples import field_paths
from approvals.runs.actions import visible_runs
from approvals.views.base import Request, go_to, page, show_again
from approvals.views.policies import mark_of, say_outcome
from workflows.errors import Invalid, TooLarge
from workflows.lib.values import same

MOST_VERSIONS = 20
MOST_ENTRIES = 200
# The editor offers the fields of this many of the latest orders.
ORDERS_FOR_FIELDS = 200


@page
@require_safe
def order_rules(request: Request, version: int | None = None) -> HttpResponse:
    stored, latest = versions.readable_version(request.user, version), OrderRules.in_force()
    backlog.catch_up()
    is_in_force = stored.version == latest.version
    records = reports.agreement() if is_in_force else {}
    document = versions.describe(stored)
    context = {
        "stored": document,
        "is_in_force": is_in_force,
        "limit_record": records.get(reports.LIMIT),
        "rules": [
            (e, RULE_ACTIONS[e["action"]], records.get(e["name"])) for e in document["rules"]
        ],
        "lists": [(n, len(e), e[-MOST_ENTRIES:]) for n, e in document["lists"].items()],
        "looks": reports.second_looks() if is_in_force else None,
        "versions": OrderRules.objects.defer("document")[:MOST_VERSIONS],
        "waiting": Approval.objects.visible_to(request.user)
        .inbox()
        .filter(workflow=CHANGE_WORKFLOW)[:20],
    }
    return render(request, "hitl/orders/rules.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def edit_order_rules(request: Request) -> HttpResponse:
    """`?from=` starts with an earlier version's document."""
    changing.require_editor(request.user)
    posted = request.method == "POST"
    opened = versions.readable_version(request.user, _number(request.POST.get("opened")))
    earlier = _number(request.GET.get("from"))
    start = opened if earlier is None else versions.readable_version(request.user, earlier)
    editor = RulesEditor(request.POST if posted else None, start.document)
    context: dict[str, Any] = {"editor": editor, "opened": opened, "known_fields": _known_fields()}
    if posted and RESHAPE not in request.POST:
        document, found = _rehearsed(editor, opened)
        context["refused"] = found is None
        if found:
            context |= _shown(request, found, opened)
            # Warnings must have been on screen before they can be passed over.
            has_seen = not context["warnings"] or request.POST.get("warned") == context["warned"]
            if has_seen and "rehearse" not in request.POST:
                return _save(request, document, opened)
    response = render(request, "hitl/orders/edit.html", context)
    if not posted:
        return response
    return show_again(request, response, "order-rules", 422 if context.get("refused") else 200)


def _save(request: Request, document: spec.Document, opened: OrderRules) -> HttpResponse:
    with versions.locked() as now:
        merged = versions.with_list_changes(document, opened.document, now.document)
        result = changing.change(request.user, ORDER_RULES, ORDER_RULES, merged)
    say_outcome(request, result, _("Saved. Orders that have been judged keep their verdicts."))
    return go_to(request, reverse("hitl:order-rules"))


def _rehearsed(editor: RulesEditor, opened: OrderRules) -> tuple[spec.Document, Rehearsal | None]:
    """The rehearsal is None if the rules cannot work. The form then says why."""
    if not editor.is_valid():
        return {}, None
    try:
        document = spec.as_stored(editor.read())
    except Invalid as error:
        for problem in error.problems:
            editor.show(problem.path, problem.message)
        return {}, None
    except TooLarge as error:
        editor.show((), str(error))
        return {}, None
    now = OrderRules.in_force().document
    found = rehearse(versions.with_list_changes(document, opened.document, now))
    for each in (fatal := [each for each in findings(found) if each.fatal_at]):
        editor.show(each.fatal_at or (), each.message)
    return document, None if fatal else found


def _shown(request: Request, found: Rehearsal, opened: OrderRules) -> dict[str, Any]:
    warnings, now = [each.message for each in findings(found)], OrderRules.in_force()
    if is_stale := not same(*(versions.without_lists(each.document) for each in (opened, now))):
        message = _(
            "%(name)s has saved version %(version)d since you opened this. Saving replaces it."
        )
        warnings.insert(
            0, message % {"name": now.saved_by or _("a command"), "version": now.version}
        )
    changes = (found.newly_held, found.newly_blocked, found.released)
    examples = [order.run_id for each in changes for _amount, order, _found in each.examples]
    openable = visible_runs(request.user).filter(pk__in=examples).values_list("pk", flat=True)
    return {
        "rehearsal": found,
        "shown": laid_out(found, set(openable)),
        "warnings": warnings,
        "warned": mark_of(warnings) + (str(now.version) if is_stale else ""),
        "unsaved": "rehearse" not in request.POST,
    }


def _known_fields() -> list[str]:
    latest = Order.objects.order_by("-id").values_list("details", flat=True)[:ORDERS_FOR_FIELDS]
    return list(dict.fromkeys([*OWN_FIELDS, *(path for e in latest for path in field_paths(e))]))[
        :200
    ]


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else None
