"""`SchemaForm`, the form for one JSON value."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms.utils import ErrorDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from approvals.forms.builder import ROOM, Builder, TooManyParts
from approvals.forms.fields.base import MISSING, RESHAPE, Part, Place, Post
from approvals.forms.fields.containers import Branches, Object, Rows
from approvals.forms.fields.text import Json, Number
from workflows.errors import Invalid, Problem, Refused
from workflows.lib import strict_json
from workflows.lib.currencies import may_be_in
from workflows.lib.json_schema import Schema, problems, resolve
from workflows.lib.values import column_text


class SchemaForm(forms.Form):
    """The fields for one JSON value of any type. `{{ form }}` renders them, without a <form>.

    After `is_valid()`, `value` is plain JSON, or `MISSING` if it is not `required` and was left
    empty. Give the same `schema` and `initial` when showing the form and when reading its post.

    A sign on a number must fit the nearest `currency` in the value, or else the one given here.

    Inputs are named `prefix`, `prefix.key` and `prefix.key.0`. Forms in one <form> need different
    prefixes. Forms on one page that have the same prefix need different `id_prefix`es.

    What the page must do:

    - When `reshaped` is true, a row was added or removed or a branch was changed. Act on nothing,
      and render the bound form again. It is not valid, and shows no errors.
    - Name the action in the <form>'s URL or in a hidden input, not in its submit button, as our
      buttons post without that one.
    - Enter presses a <form>'s first submit button. So that this is never "Remove", a hidden one
      with no name comes before ours: treat a post that names no button as the real submit. To
      have Enter press a button of your own, put it before the fields.
    - Load hitl/forms.css and hitl/forms.js.
    """

    def __init__(
        self,
        schema: Schema,
        data: Post | None = None,
        *,
        initial: Any = MISSING,
        prefix: str = "value",
        label: str = "",
        required: bool = True,
        id_prefix: str = "id",
        currency: str = "",
        room: int = ROOM,
    ) -> None:
        super().__init__(prefix=prefix, auto_id=id_prefix.replace("%", "%%") + "_%s")
        self.is_bound = data is not None
        self.schema = schema
        self.room = room
        self.editing = initial is not MISSING
        self.reshaped = False
        # Unset this to keep what was typed in a form that is not the one being sent.
        self.checked = True
        self.caption = label
        title = resolve(schema, schema).get("title")
        label = label or (column_text(title) if isinstance(title, str) else "") or _("Value")
        place = Place(prefix, label, schema, initial, required)
        self.root = self._build(place, Post() if data is None else data)
        _check_signs(self.root, currency)
        self.parts = self.root.walk()
        self.data = self.initial = {part.name: part.shown for part in self.parts}
        for part in self.parts:
            self._add_field(part)

    @property
    def value(self) -> Any:
        root = self.root
        left_empty = not root.in_use and root.place.start is MISSING
        return MISSING if left_empty and not root.place.required else root.value

    def as_post(self) -> Post:
        """What a browser would post for this form, if nobody touched it."""
        return Post({name: texts for part in self.parts for name, texts in part.inputs().items()})

    def is_valid(self) -> bool:
        return self.checked and not self.reshaped and super().is_valid()

    def add_problems(self, found: Iterable[Problem]) -> None:
        """Show each problem beside its field, or at the top if it has none."""
        for problem in found:
            self._report(*self.root.locate(problem))

    def full_clean(self) -> None:
        self._errors = ErrorDict()
        self.cleaned_data = {}
        if not self.is_bound or self.reshaped or not self.checked:
            return
        if self.value is MISSING and not self.root.place.required and not self.root.errors:
            return
        for part in self._sent(self.root):
            for error in part.errors:
                self._report(part, error)
        for problem in self._problems():
            part, text = self.root.locate(problem)
            # A field that could not be read already has an error, and needs no second one.
            if not part.errors:
                self._report(part, text)

    def add_prefix(self, field_name: str) -> str:
        return field_name

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        context = {
            "form": self,
            "reshape": RESHAPE,
            "has_buttons": any(
                isinstance(part, Rows | Branches) or part.is_withheld for part in self.parts
            ),
        }
        return mark_safe(render_to_string("hitl/forms/form.html", context))

    __str__ = __html__ = render

    def _build(self, place: Place, post: Post) -> Part:
        try:
            blank = Builder(self.schema, room=self.room).part(place)
        except TooManyParts:
            self.reshaped = RESHAPE in post
            return Builder(self.schema, post, self.room).as_typed(Json, place)
        if not post:
            return blank
        builder = Builder(self.schema, post, self.room)
        try:
            root = builder.part(place)
        except TooManyParts:
            blank.errors.append(_("This form was sent with more rows than it can hold."))
            return blank
        self.reshaped = builder.reshaped
        return root

    def _add_field(self, part: Part) -> None:
        if part.widget and not part.optional and not isinstance(part.widget, forms.RadioSelect):
            # Not `required`: the browser would hold back a post that has no use for this field.
            part.widget.attrs["aria-required"] = "true"
        notes = [part.description, *getattr(part, "limits", []), part.fallback]
        self.fields[part.name] = forms.Field(
            required=False,
            label=part.label,
            widget=part.widget or forms.HiddenInput(),
            help_text=" ".join(filter(None, notes)),
        )
        part.field = self[part.name]

    def _sent(self, part: Part) -> list[Part]:
        """The parts whose values are sent, which an optional group's are only once it is used."""
        if not (part.place.required or part.in_use or part.errors):
            return []
        inner = [part.branch] if isinstance(part, Branches) else part.children.values()
        return [part, *(each for child in inner if child for each in self._sent(child))]

    def _problems(self) -> list[Problem]:
        if self.value is MISSING:
            return [Problem((), _("This field is required."))]
        try:
            if self.root.touched:
                strict_json.require_storable(self.value)
        except Refused as error:
            return error.problems if isinstance(error, Invalid) else [Problem((), str(error))]
        return problems(self.value, self.schema)

    def _report(self, part: Part, text: str) -> None:
        at_top = part is self.root and isinstance(part, Object)
        name = NON_FIELD_ERRORS if at_top else part.name
        errors = self.errors.setdefault(name, self.error_class(renderer=self.renderer))
        if text not in errors:
            errors.append(text)


def _check_signs(part: Part, currency: str) -> None:
    if isinstance(part.value, dict):
        field = part.children.get("currency")
        named = field.value if field else part.value.get("currency")
        currency = named if isinstance(named, str) else currency
    code = currency.strip().upper()
    if isinstance(part, Number) and part.touched and code and not may_be_in(part.shown, code):
        words = {"text": part.shown[:40], "code": code[:10]}
        part.errors.append(column_text(_("“%(text)s” is not in %(code)s.") % words))
    for child in part.children.values():
        _check_signs(child, currency)
