"""Policies: their list, the editor with its rehearsal, reasons, and the desk-wide switch."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.conf import CHANGE_WORKFLOW, SEPARATION
from approvals.config import changing
from approvals.config.sections import POLICIES, REASONS, SWITCHES
from approvals.display.sentences import policy_sentence, route_phrase
from approvals.forms.fields.base import RESHAPE
from approvals.forms.policy import PolicyEditor
from approvals.models import Approval
from approvals.policies import editing, reasons, separation
from approvals.policies.finding import Finding
from approvals.policies.rehearsal import Rehearsal, rehearse
from approvals.policies.samples import Samples
from approvals.views.base import Request, go_to, page, post_only_page, show_again, typed_text
from workflows.errors import Invalid, TooLarge
from workflows.graphs import registry
from workflows.lib.values import digest

# The list replays each workflow's items once for each of its policies.
ITEMS_FOR_THE_LIST = 300


@page
@require_safe
def policy_list(request: Request) -> HttpResponse:
    stored = [editing.describe(each) for each in editing.readable_policies(request.user)]
    listed = {name: "\n".join(each["reasons"]) for name, each in reasons.read_all().items()}
    context = {
        "workflows": [_in_order(name, stored) for name in sorted({e["workflow"] for e in stored})],
        "reasons": [
            (name, listed.get(name, ""))
            for name in sorted({*listed, *registry.workflows()}, key=lambda n: (n not in listed, n))
        ],
        "is_separated": separation.is_on(),
        "waiting": Approval.objects.visible_to(request.user)
        .inbox()
        .filter(workflow=CHANGE_WORKFLOW)[:20],
    }
    return render(request, "hitl/policies/list.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def new_policy(request: Request) -> HttpResponse:
    changing.require_editor(request.user)
    return _edit(request, None)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def edit_policy(request: Request, name: str) -> HttpResponse:
    return _edit(request, editing.describe(editing.get_policy(request.user, name)))


@post_only_page
def delete_policy(request: Request, name: str) -> HttpResponse:
    result = changing.change(
        request.user, POLICIES, editing.get_policy(request.user, name).name, None
    )
    say_outcome(request, result, _("Deleted “%(name)s”.") % {"name": name})
    return go_to(request, reverse("hitl:policies"))


@post_only_page
def save_reasons(request: Request) -> HttpResponse:
    listed = [each.strip() for each in typed_text(request, "reasons").split("\n") if each.strip()]
    result = changing.change(
        request.user, REASONS, request.POST.get("workflow", ""), {"reasons": listed}
    )
    say_outcome(request, result, _("The reasons were saved."))
    return go_to(request, reverse("hitl:policies"))


@post_only_page
def switch_separation(request: Request) -> HttpResponse:
    changing.require_editor(request.user, SWITCHES)
    if (wish := request.POST.get("to")) not in ("on", "off"):
        raise Invalid(_("Choose to switch it on or off."))
    result = changing.change(request.user, SWITCHES, SEPARATION, wish == "on")
    say_outcome(
        request,
        result,
        _("Separation of duties is on.") if wish == "on" else _("Separation of duties is off."),
    )
    return go_to(request, reverse("hitl:policies"))


def say_outcome(request: Request, result: changing.Result, done: str) -> None:
    waits = _("Nothing has changed yet. This waits in the inbox for a second policy manager.")
    messages.success(request, waits if result.waits_in else done)


def _in_order(workflow: str, stored: list[dict[str, Any]]) -> dict[str, Any]:
    own, samples = (
        [e for e in stored if e["workflow"] == workflow],
        Samples(workflow, ITEMS_FOR_THE_LIST),
    )
    rows = [
        {
            "policy": each,
            "sentence": policy_sentence(each),
            "rehearsal": rehearse(each, own, samples),
        }
        for each in sorted(own, key=lambda each: each["additional"])
    ]
    return {"name": workflow, "rows": rows}


def _edit(request: Request, stored: dict[str, Any] | None) -> HttpResponse:
    if posted := request.method == "POST":
        changing.require_editor(request.user)
    editor = PolicyEditor(request.POST if posted else None, stored, request.GET.get("workflow", ""))
    context: dict[str, Any] = {
        "editor": editor,
        "stored": stored,
        "known_fields": editor.samples.fields(),
        "opened": request.POST.get("opened", digest(stored)),
    }
    if checks := posted and RESHAPE not in request.POST:
        policy, found = _rehearsed(editor)
        context["refused"] = policy is None
        if found:
            if stored and context["opened"] != digest(stored):
                message = _(
                    "Someone has changed this since you opened it, and saving replaces their "
                    "change. It now says: %(sentence)s"
                )
                found.findings.insert(0, Finding(message % {"sentence": policy_sentence(stored)}))
            context |= _shown(request, found)
            context["warned"] += digest(stored)
        # Warnings must have been on screen before they can be passed over.
        has_seen = found and (not found.warnings or request.POST.get("warned") == context["warned"])
        if policy and has_seen and "rehearse" not in request.POST:
            result = changing.change(request.user, POLICIES, policy["name"], policy)
            say_outcome(
                request, result, _("Saved “%(name)s”. Open items keep their rules.") % policy
            )
            return go_to(request, reverse("hitl:policies"))
        context |= {
            "sentence": policy and policy_sentence(policy),
            "unsaved": "rehearse" not in request.POST,
        }
    response = render(request, "hitl/policies/edit.html", context)
    return (
        show_again(request, response, "policy", 422 if checks and context["refused"] else 200)
        if posted
        else response
    )


def _rehearsed(editor: PolicyEditor) -> tuple[dict[str, Any] | None, Rehearsal | None]:
    """The policy is None if it cannot work. The form then says why."""
    if not editor.is_valid():
        return None, None
    try:
        policy = editing.as_stored(*editor.read())
    except Invalid as error:
        for problem in error.problems:
            editor.show(problem.path, problem.message)
        return None, None
    except TooLarge as error:
        editor.show((), str(error))
        return None, None
    found = rehearse(policy, samples=editor.samples)
    for each in (fatal := [each for each in found.findings if each.fatal_at]):
        editor.show(each.fatal_at or (), each.message)
    return (None, None) if fatal else (policy, found)


def _shown(request: Request, found: Rehearsal) -> dict[str, Any]:
    items = [item.pk for item, _old, _new in found.examples]
    readable = set(Approval.objects.visible_to(request.user).filter(pk__in=items))
    examples = [
        (item, item in readable, route_phrase(old), route_phrase(new))
        for item, old, new in found.examples
    ]
    taken = {"shadows": found.shadows.most_common(), "shadowed_by": found.shadowed_by.most_common()}
    return {"rehearsal": found, "examples": examples, "warned": mark_of(found.warnings), **taken}


def mark_of(warnings: list[str]) -> str:
    """By this a post says which warnings were on screen. Their counts change as items arrive."""
    return digest(["".join(filter(str.isalpha, each)) for each in warnings])
