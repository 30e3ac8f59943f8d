"""Forking a run: edit the state, read what will happen, confirm."""

from collections import Counter
from typing import Any
from uuid import UUID, uuid4, uuid5

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.display.shortening import size_of
from approvals.forms import SchemaForm
from approvals.questions.helpers import editing_schema
from approvals.runs import forks
from approvals.views.base import Request
from workflows.errors import Invalid, Problem, TooLarge
from workflows.history import edits
from workflows.history.forking import Plan
from workflows.lib import strict_json
from workflows.lib.json_schema import Schema
from workflows.lib.values import digest, same
from workflows.models import Run

NOT_CARRIED = ("csrfmiddlewaretoken", "stage", "shown")
# As `size_of` counts, which adds markup. Past this, a value is not measured exactly.
SURELY_TOO_LARGE = 12 * strict_json.MAX_BYTES


@require_http_methods(["GET", "HEAD", "POST"])
def fork(request: Request, run_id: UUID, checkpoint_id: str) -> HttpResponse:
    plan = forks.plan_fork(request.user, run_id, checkpoint_id)
    large = {k: v for k, v in plan.state.items() if _is_too_large(v)}
    state = {name: value for name, value in plan.state.items() if name not in large}
    posted = request.POST if request.method == "POST" else None
    schema = editing_schema(state, edits.stored_values(run_id, plan.start))
    if large and ("properties" in schema or not state):
        schema["properties"] = schema.get("properties", {}) | {
            name: _replacement_for(value) for name, value in large.items()
        }
    form = SchemaForm(schema, posted, initial=state, label=_("State"))
    context = {"run": plan.original, "row": plan.start, "form": form}
    if request.POST.get("stage") != "edit" and form.is_valid():
        values = {k: v for k, v in form.value.items() if k not in state or not same(v, state[k])}
        try:
            plan = forks.plan_fork(request.user, run_id, checkpoint_id, values)
            return _confirm(request, plan, values, context)
        except Invalid as error:
            form.add_problems(error.problems)
        except TooLarge as error:
            form.add_problems([Problem((), str(error))])
    context["opened"] = request.POST.get("opened") or uuid4().hex
    return render(request, "hitl/history/fork.html", context, status=422 if form.errors else 200)


def _is_too_large(value: Any) -> bool:
    """Whether it could not be sent back, which would keep the other fields from being edited."""
    if size_of(value, SURELY_TOO_LARGE) > SURELY_TOO_LARGE:
        return True
    return len(strict_json.dumps(value).encode()) > strict_json.MAX_BYTES


def _replacement_for(value: Any) -> Schema:
    """An optional field that starts empty. A fork keeps each field for which it gets no value."""
    note = _("This is too large to show here. Leave it empty to keep it whole, or replace it.")
    return {"description": note} | ({"type": "string"} if isinstance(value, str) else {})


def _confirm(request: Request, plan: Plan, values: Any, context: dict[str, Any]) -> HttpResponse:
    run_id, start = plan.original.pk, plan.start.checkpoint_id
    repeats = list(Counter(map(str, plan.repeats)).items())
    shown = digest([values, [name for name, _times in repeats], plan.needs_approval])
    confirmed = request.POST.get("stage") == "confirm"
    # The same form always names the same fork, so sending it twice makes one.
    fork_id = uuid5(run_id, digest([request.user.pk, start, request.POST.get("opened"), values]))
    made = Run.objects.filter(pk=fork_id)
    if confirmed and (request.POST.get("shown") == shown or made.exists()):
        forks.fork(request.user, run_id, start, values, fork_id=fork_id)
        return redirect("admin:run-history", fork_id)
    fields = [(name, text) for name, texts in request.POST.lists() for text in texts]
    context = context | {
        "plan": plan,
        "repeats": repeats,
        "adjusted": any(not same(value, plan.state.get(name)) for name, value in values.items()),
        "shown": shown,
        "moved_on": confirmed,
        "is_over": plan.original.status in Run.ENDED,
        "carried": [(name, text) for name, text in fields if name not in NOT_CARRIED],
    }
    return render(
        request, "hitl/history/confirm_fork.html", context, status=409 if confirmed else 200
    )
