"""The forms that admins define for nodes: their list, and the editor with its preview."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from approvals.config import changing
from approvals.config.sections import FORMS
from approvals.forms.actions import offers_of
from approvals.forms.node_form import NodeFormEditor
from approvals.inbox.decide import get_approval
from approvals.live.registry import as_id
from approvals.models import Approval, NodeForm
from approvals.node_forms import advice, editing
from approvals.node_forms.spec import check_form
from approvals.questions import FORM, Question
from approvals.questions.kinds.form import actions_of
from approvals.users.roles import roles_of
from approvals.views.base import Request, go_to, page, post_only_page, show_again
from approvals.views.policies import say_outcome
from workflows.errors import Conflict, Invalid, Problem, TooLarge
from workflows.lib import strict_json
from workflows.lib.json_schema import problems
from workflows.lib.values import column_text


@page
@require_safe
def form_list(request: Request) -> HttpResponse:
    context = {"forms": editing.readable_forms(request.user)}
    return render(request, "hitl/node_forms/list.html", context)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def new_form(request: Request) -> HttpResponse:
    """With `item` in the query, it starts from that item's node, and goes back there."""
    changing.require_editor(request.user)
    item = _item(request)
    workflow, node = (item.workflow, item.node) if item else ("", "")
    if request.method != "POST" and item:
        forms = NodeForm.objects.filter(workflow=workflow)
        if there := forms.filter(node=node).first() or forms.filter(name=_name_on(item)).first():
            return go_to(request, _address(there.name, item))
    start = {
        "name": column_text(f"{workflow}-{node}".replace("/", "-"), 100) if item else "",
        "workflow": workflow,
        "node": node,
        "answers": advice.suggestions(workflow, node, item),
    }
    return _edit(request, start, item, is_new=True)


@page
@require_http_methods(["GET", "HEAD", "POST"])
def edit_form(request: Request, name: str) -> HttpResponse:
    start = editing.describe(editing.get_form(request.user, name))
    return _edit(request, start, _item(request), is_new=False)


@post_only_page
def delete_form(request: Request, name: str) -> HttpResponse:
    result = changing.change(request.user, FORMS, editing.get_form(request.user, name).name, None)
    say_outcome(request, result, _("Deleted “%(name)s”.") % {"name": name})
    return go_to(request, reverse("hitl:forms"))


def _edit(
    request: Request, start: dict[str, Any], item: Approval | None, *, is_new: bool
) -> HttpResponse:
    posted, previews = request.method == "POST", "preview" in request.POST
    editor = NodeFormEditor(start, request.POST if posted else None, is_new=is_new)
    context: dict[str, Any] = {"editor": editor, "item": item, "title": start["name"]}
    saves = posted and not previews and not editor.fields.reshaped
    if saves and editor.fields.is_valid() and _save(request, editor, is_new):
        return go_to(
            request, reverse("hitl:item", args=[item.pk]) if item else reverse("hitl:forms")
        )
    context |= _preview(editor) | {
        "is_new": is_new,
        "may_change": roles_of(request.user).sets_rules,
        "literals": advice.literals(start["workflow"], start["node"] or ""),
    }
    if previews and request.headers.get("HX-Target") == "form-preview":
        return render(request, "hitl/node_forms/preview.html", context)
    response = render(request, "hitl/node_forms/edit.html", context)
    return show_again(request, response, "node-form", 422 if saves else 200) if posted else response


def _save(request: Request, editor: NodeFormEditor, is_new: bool) -> bool:
    try:
        name, given = editor.read()
        stored = NodeForm.objects.filter(name=column_text(name)).first()
        # The same post twice is no clash.
        if is_new and stored and (stored.workflow, stored.node or None) != _target(given):
            raise Invalid([Problem(("name",), _("Another form has this name."))])
        result = changing.change(request.user, FORMS, name, given)
    except (Invalid, Conflict, TooLarge) as error:
        editor.add_problems(_problems(error))
        return False
    say_outcome(
        request, result, _("Saved “%(name)s”. It applies to waiting items too.") % {"name": name}
    )
    for warning in advice.warnings_for(result.document):
        messages.warning(request, warning)
    return True


def _preview(editor: NodeFormEditor) -> dict[str, Any]:
    """What reviewers would get from the form as it stands, or why it cannot be shown."""
    if problems(editor.fields.value, editor.fields.schema):
        return {}
    try:
        spec = check_form("preview", editor.read()[1])
    except (Invalid, TooLarge) as error:
        return {"fault": " ".join(each.message for each in _problems(error))}
    definition = spec.definition()
    offers = offers_of(Question(FORM.name, "", tuple(actions_of(definition))))
    values = [strict_json.dumps(each["value"]) for each in definition.get("answers", [])]
    return {
        "offers": list(zip(offers, values or [""], strict=True)),
        "warnings": advice.warnings(spec.workflow, spec.node or "", definition),
    }


def _problems(error: Exception) -> list[Problem]:
    return error.problems if isinstance(error, Invalid) else [Problem((), str(error))]


def _target(form: dict[str, Any]) -> tuple[str, str | None]:
    return form["workflow"], form["node"]


def _item(request: Request) -> Approval | None:
    named = request.GET.get("item")
    return get_approval(request.user, as_id(named)) if named else None


def _name_on(item: Approval) -> str:
    return str(item.form["name"]) if item.form else ""


def _address(name: str, item: Approval) -> str:
    return f"{reverse('hitl:form', args=[name])}?{urlencode({'item': item.pk})}"
