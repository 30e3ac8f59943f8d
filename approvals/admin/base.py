"""What the read-only lists share. They cost the same however large the table is."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.audit.admin_route import AuditedAdmin
from approvals.display.pagination import MOST_COUNTED, count_up_to
from approvals.display.room import preformatted
from approvals.search.words import MOST_TYPED
from approvals.users import accounts
from approvals.users.roles import roles_of
from approvals.views.whole import in_a_room
from workflows.db.user_model import User
from workflows.errors import NotFound
from workflows.graphs import registry
from workflows.lib.values import column_text

if TYPE_CHECKING:
    Pages = Paginator[Any]
else:
    Pages = Paginator

MOST_LISTED = 10_000
MOST_ACCOUNTS = 200


class CappedPaginator(Pages):
    object_list: Any
    is_search = False

    @property
    def most(self) -> int:
        """How many rows to count before giving up. Fewer for a search, which is slower to count."""
        return MOST_COUNTED if self.is_search else MOST_LISTED

    @cached_property
    def count(self) -> int:
        return count_up_to(self.object_list, self.most, is_search=self.is_search)

    @property
    def is_capped(self) -> bool:
        return self.count == self.most


class ReadOnlyAdmin(AuditedAdmin):
    """Changes go through the services, so nobody adds, edits or deletes a row here."""

    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    sortable_by = ()
    change_list_template = "admin/hitl/record_list.html"
    change_form_template = "admin/hitl/record.html"
    large_columns: tuple[str, ...] = ()
    # Django shows the search box only if this names a field. `with_words` does the searching.
    search_fields = ("pk",)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return roles_of(request.user).reads_everything

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles_of(request.user).reads_everything

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).defer(*self.large_columns)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        title = {"title": str(self.opts.verbose_name_plural).capitalize()}
        return super().changelist_view(request, title | (extra_context or {}))

    def change_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return in_a_room(request, partial(super().change_view, request, *args, **kwargs))
        except NotFound as error:
            raise Http404(str(error)) from None

    def with_id(self, wanted: UUID) -> Q:
        """The rows that a search for an id finds. Links between the lists are such searches."""
        return Q(pk=wanted)

    def with_words(self, typed: str) -> Q:
        """The rows that any other search finds."""
        raise NotImplementedError

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (typed := column_text(search_term.strip(), MOST_TYPED)):
            return queryset, False
        # What looks like one of our ids may also be an order's own.
        if (wanted := _as_id(typed)) and (rows := queryset.filter(self.with_id(wanted))).exists():
            return rows, False
        return queryset.filter(self.with_words(typed)), False

    def get_paginator(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        pages: Any = super().get_paginator(request, *args, **kwargs)
        typed = request.GET.get("q", "").strip()
        pages.is_search = bool(typed) and not _as_id(typed)
        return pages


def _as_id(typed: str) -> UUID | None:
    try:
        return UUID(typed)
    except ValueError:
        return None


def accounts_named(typed: str) -> QuerySet[User]:
    """The accounts that a search names.

    Names are not in the search's index, as an account can be renamed or deleted.
    """
    return accounts.everyone().filter(**{f"{accounts.name_field()}__icontains": typed})[
        :MOST_ACCOUNTS
    ]


def one_of(
    column: str, heading: Any, values: Callable[[], Iterable[str]]
) -> type[admin.SimpleListFilter]:
    """A filter whose choices are known. Django's own would read the whole table to find them."""

    class Filter(admin.SimpleListFilter):
        title = heading
        parameter_name = column.rpartition("__")[2]

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            return [(each, each) for each in sorted({*values(), self.value() or ""} - {""})]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            value = self.value()
            return queryset.filter(**{column: column_text(value)}) if value else queryset

    return Filter


class ByDate(admin.DateFieldListFilter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.title = _("date")


def by_workflow(column: str = "workflow") -> type[admin.SimpleListFilter]:
    return one_of(
        column, gettext_lazy("workflow"), lambda: [*registry.workflows(), *registry.failures()]
    )


def as_json(value: Any) -> SafeString:
    if value is None:
        return as_text("")
    return preformatted(json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value)


def as_text(text: str) -> SafeString:
    return preformatted(text) if text else escape("-")


def link(text: object, route: str, *arguments: object, query: str = "") -> SafeString:
    return format_html('<a href="{}{}">{}</a>', reverse(route, args=arguments), query, text)


def run_link(run_id: UUID, title: str = "") -> SafeString:
    return link(title or str(run_id)[:8], "admin:workflows_run_change", run_id)


def related(wanted: UUID, *models: str) -> list[SafeString]:
    names = {
        "workflows_checkpoint": _("Checkpoints"),
        "approvals_approval": _("Approvals"),
        "approvals_decision": _("Decisions"),
        "approvals_auditentry": _("Audit entries"),
    }
    return [link(names[m], f"admin:{m}_changelist", query=f"?q={wanted}") for m in models]


def history_link(run_id: UUID) -> SafeString:
    return link(_("History"), "admin:run-history", run_id)


def in_a_row(*links: SafeString) -> SafeString:
    return format_html_join(" · ", "{}", ([each] for each in links))


def state_badge(state: str, label: str) -> SafeString:
    return format_html('<span class="state state-{}">{}</span>', state, label)
