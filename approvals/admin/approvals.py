"""Approvals, decisions and audit entries."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import F, Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from approvals.admin import base
from approvals.admin.base import ReadOnlyAdmin, in_a_row, link
from approvals.audit.labels import EVENTS, ROUTES
from approvals.audit.queries import about_run
from approvals.models import Approval, AuditEntry, Decision
from approvals.models.translated import translated
from approvals.search.queries import find_items, find_items_by_any_decision
from approvals.search.words import MOST_WORDS
from approvals.users import accounts
from approvals.users.roles import Roles
from workflows.lib.money import money

SYSTEM = _("the system")


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    list_display = ("heading", "workflow", "node", "standing", "money", "created_at", "of_run")
    list_filter = ("status", base.by_workflow(), "priority", ("created_at", base.ByDate))
    search_help_text = _("Words from the question, its run or its answers, or an ID.")
    # Sorts by age: pauses are numbered as their items open, and that number has an index.
    ordering = ("-pause_id",)
    large_columns = ("proposal", "frozen_rules", "error", "search")
    fields = (
        *("links", "standing", "of_run", "workflow", "node", "kind", "money", "priority"),
        *("created_at", "due_at", "closed_at", "version", "id", "policies", "payload", "error"),
    )

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).annotate(run_title=F("run__title"))

    def with_id(self, wanted: UUID) -> Q:
        return Q(pk=wanted) | Q(run=wanted)

    def with_words(self, typed: str) -> Q:
        return find_items(Roles(is_auditor=True), typed).on()

    @admin.display(description=_("title"))
    def heading(self, approval: Approval) -> str:
        return approval.shown_title

    @admin.display(description=_("status"))
    def standing(self, approval: Approval) -> str:
        return base.state_badge(approval.status, approval.get_status_display())

    @admin.display(description=_("amount"))
    def money(self, approval: Approval) -> str:
        return money(approval.amount, approval.currency) if approval.amount else "-"

    @admin.display(description=_("run"))
    def of_run(self, approval: Any) -> str:
        return base.run_link(approval.run_id, approval.run_title)

    @admin.display(description=_("see also"))
    def links(self, approval: Approval) -> str:
        return in_a_row(
            base.history_link(approval.run_id),
            link(_("Inbox item"), "hitl:item", approval.pk),
            *base.related(approval.pk, "approvals_decision", "approvals_auditentry"),
        )

    @admin.display(description=_("policies"))
    def policies(self, approval: Approval) -> str:
        return base.as_json([rule.describe() for rule in approval.rules])

    @admin.display(description=_("question"))
    def payload(self, approval: Approval) -> str:
        return base.as_json(approval.pause.payload)


@admin.register(Decision)
class DecisionAdmin(ReadOnlyAdmin):
    list_display = ("at", "who", "chose", "question", "route", "links")
    list_filter = (
        base.by_workflow("approval__workflow"),
        "route",
        "void",
        ("at", base.ByDate),
    )
    search_help_text = _(
        "Lists all decisions on the items that match a name, a reason, other words or an ID."
    )
    ordering = ("-id",)
    large_columns = ("action", "value", "comment")
    fields = ("links", "question", "who", "chose", "at", "route", "version", "given", "comment")

    def get_queryset(self, request: HttpRequest) -> Any:
        rows = super().get_queryset(request)
        titles = {"title": F("approval__title"), "titles": F("approval__translations")}
        return rows.annotate(**titles, run_id=F("approval__run"))

    def with_id(self, wanted: UUID) -> Q:
        return Q(approval__in=Approval.objects.filter(Q(pk=wanted) | Q(run=wanted)))

    def with_words(self, typed: str) -> Q:
        return find_items_by_any_decision(typed).on("approval")

    @admin.display(description=_("by"))
    def who(self, decision: Decision) -> str:
        return decision.by or str(SYSTEM)

    @admin.display(description=_("action"))
    def chose(self, decision: Decision) -> str:
        if decision.void:
            words = _("%(action)s (no longer counts)") % {"action": decision.shown_label}
            return base.state_badge("superseded", words)
        return base.state_badge(decision.tone, decision.shown_label)

    @admin.display(description=_("approval"))
    def question(self, decision: Any) -> str:
        title = translated(decision.titles, "title") or decision.title
        return link(title, "admin:approvals_approval_change", decision.approval_id)

    @admin.display(description=_("see also"))
    def links(self, decision: Any) -> str:
        run = base.run_link(decision.run_id, str(_("Run")))
        return in_a_row(run, base.history_link(decision.run_id))

    @admin.display(description=_("value"))
    def given(self, decision: Decision) -> str:
        return base.as_json(decision.value)


def _in_own_columns(word: str) -> Q:
    """The entries whose actor, event or workflow has this word. Empty if there can be none.

    The few possible values are tried first, as looking for the word in each entry would be slow.
    """
    entries = AuditEntry.objects.order_by()
    # The word may be the name of an account that is gone.
    names = [word, *map(accounts.name_of, base.accounts_named(word))]
    # `about_run` finds a run's entries by its workflow. Those of policies have no run.
    possible = [Q(actor__in=names), Q(run_id=None, workflow__icontains=word)]
    found = [each for each in possible if entries.filter(each).exists()]
    if events := [name for name in EVENTS if word.lower() in name]:
        found.append(Q(event__in=events))
    return Q(*found, _connector=Q.OR)


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ("number", "at", "event", "who", "route", "workflow", "links")
    list_display_links = ("number", "event")
    list_filter = (
        ("at", base.ByDate),
        base.one_of("route", _("route"), lambda: ROUTES),
        base.by_workflow(),
        base.one_of("event", _("event"), lambda: EVENTS),
    )
    search_help_text = _("A name, an event, a workflow, a run's key or input, or an ID.")
    ordering = ("-number",)
    large_columns = ("data",)
    fields = ("links", "number", "at", "event", "who", "route", "workflow", "about", "hash")

    def with_id(self, wanted: UUID) -> Q:
        # Entries are indexed by their run and not by their item, so find the item's run first.
        run = Approval.objects.filter(pk=wanted).values_list("run", flat=True).first()
        return Q(run_id=run, approval_id=wanted) if run else Q(run_id=wanted)

    def with_words(self, typed: str) -> Q:
        own = [_in_own_columns(word) for word in typed.split()[:MOST_WORDS]]
        return about_run(typed) | Q(*own) if all(own) else about_run(typed)

    @admin.display(description=_("by"))
    def who(self, entry: AuditEntry) -> str:
        return entry.actor or str(SYSTEM)

    @admin.display(description=_("see also"))
    def links(self, entry: AuditEntry) -> str:
        found = []
        if entry.run_id:
            found += [base.run_link(entry.run_id), base.history_link(entry.run_id)]
        if entry.approval_id:
            found.append(link(_("Approval"), "admin:approvals_approval_change", entry.approval_id))
        return in_a_row(*found) or "-"

    @admin.display(description=_("data"))
    def about(self, entry: AuditEntry) -> str:
        return base.as_json(entry.data)
