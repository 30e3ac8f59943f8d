"""One form for several tool calls, each with its own choice and fields."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from approvals.forms.builder import ROOM
from approvals.forms.fields.base import MISSING, Post
from approvals.forms.form import SchemaForm
from approvals.questions import NOTHING, Action
from approvals.questions.base import pick
from approvals.questions.tool_calls import Call
from workflows.errors import Invalid, Problem, Refused
from workflows.lib.values import jsonable


def form_for(action: Action, data: Post | None, **options: Any) -> SchemaForm | None:
    if action.schema is None:
        return None
    initial = MISSING if action.initial is NOTHING else action.initial
    schema = action.form_schema or action.schema
    return SchemaForm(schema, data, initial=initial, required=action.required, **options)


def value_from(action: Action, form: "SchemaForm | BatchForm | None") -> Any:
    return NOTHING if form is None or form.value is MISSING else action.from_form(form.value)


def post_of(action: Action, value: Any, prefix: str = "value") -> Post:
    """The post that gave this value. Bound to it, the action's form shows what was changed."""
    if action.schema is None or value is NOTHING or value is None:
        return Post()
    schema = action.form_schema or action.schema
    return SchemaForm(schema, initial=action.whole(value), prefix=prefix).as_post()


def batch_post(decided: Iterable[tuple[Call, str, Any]]) -> Post:
    """The same for a batch, from each call with the name and the value of its action."""
    post = Post()
    for index, (call, name, value) in enumerate(decided):
        post[f"call-{index}"] = name
        post.update(post_of(pick(call.actions, name), value, f"call-{index}-{name}"))
    return post


class Row:
    """One call. What is typed under its other choices is kept, but neither checked nor sent."""

    def __init__(
        self, call: Call, index: int, data: Post | None, id_prefix: str, room: int
    ) -> None:
        self.call, self.name = call, f"call-{index}"
        self.chosen = data.get(self.name) if data else None
        self.options = [
            (
                each,
                form_for(
                    each, data, prefix=f"{self.name}-{each.name}", id_prefix=id_prefix, room=room
                ),
            )
            for each in call.actions
        ]
        forms = [(action, form) for action, form in self.options if form]
        self.reshaped = any(form.reshaped for _action, form in forms)
        for action, form in forms:
            form.checked = action.name == self.chosen
        self.error = ""
        self.decision: Any = None

    def check(self) -> bool:
        found = [option for option in self.options if option[0].name == self.chosen]
        if not found:
            self.error = _("Choose what to do with this call.")
            return False
        [(action, form)] = found
        if form and not form.is_valid():
            return False
        try:
            self.decision = self.call.decision(action.name, value_from(action, form))
        except Refused as error:
            if form and isinstance(error, Invalid):
                form.add_problems(error.problems)
            else:
                self.error = str(error)
            return False
        return True


class BatchForm:
    """It has the part of `SchemaForm`'s interface that an offer uses."""

    def __init__(self, calls: Sequence[Call], data: Post | None, id_prefix: str) -> None:
        room = ROOM // max(len(calls), 1)
        self.rows = [Row(call, index, data, id_prefix, room) for index, call in enumerate(calls)]
        self.reshaped = any(row.reshaped for row in self.rows)
        self.errors: list[str] = []
        # Every row is checked, so that all faults show at once.
        checks = [False] if data is None or self.reshaped else [row.check() for row in self.rows]
        self._valid = all(checks)

    def is_valid(self) -> bool:
        return self._valid

    @property
    def value(self) -> Any:
        # An entry holds the graph's own objects, where a decision's value is plain JSON.
        return [jsonable(row.decision) for row in self.rows]

    def add_problems(self, found: Iterable[Problem]) -> None:
        for problem in found:
            if problem.path and isinstance(index := problem.path[0], int):
                row, text = self.rows[index], Problem(problem.path[1:], problem.message)
                row.error = f"{row.error} {text}".strip()
            else:
                self.errors.append(str(problem))

    def render(self) -> SafeString:
        return mark_safe(render_to_string("hitl/forms/batch.html", {"form": self}))

    __str__ = __html__ = render
