"""Forking a run: edit the state, read what will happen, confirm."""

from collections import Counter
from typing import Any
from uuid import UUID, uuid4, uuid5

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from approvals.forms import SchemaForm
from approvals.questions.helpers import editing_schema
from approvals.runs import forks
from approvals.views.base import Request
from workflows.errors import Invalid, Problem, TooLarge
from workflows.history import edits
from workflows.history.forking import Plan
from workflows.lib.values import digest, same
from workflows.models import Run

NOT_CARRIED = ("csrfmiddlewaretoken", "stage", "shown")


@require_http_methods(["GET", "HEAD", "POST"])
def fork(request: Request, run_id: UUID, checkpoint_id: str) -> HttpResponse:
    plan = forks.plan_fork(request.user, run_id, checkpoint_id)
    state = edits.editable_state(run_id, plan.start)
    posted = request.POST if request.method == "POST" else None
    schema = editing_schema(state, edits.stored_values(run_id, plan.start))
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
