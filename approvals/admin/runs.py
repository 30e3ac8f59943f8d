"""Runs and their checkpoints."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from approvals import audit
from approvals.admin import base, forks, history
from approvals.admin.actions import RUN_ACTIONS
from approvals.admin.base import ReadOnlyAdmin, in_a_row, link
from approvals.display.formats import explained
from approvals.runs.outcomes import lines_of
from approvals.search.queries import find_runs
from approvals.users import accounts
from approvals.users.roles import roles_of
from approvals.views.base import page
from workflows.langgraph_internals import path_of
from workflows.lib.money import money
from workflows.lib.secret_values import masked
from workflows.models import Checkpoint, Run


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ("name", "outcome", "amount", "workflow", "started_by", "created_at", "timeline")
    list_filter = (
        "status",
        base.by_workflow(),
        ("created_at", base.ByDate),
        ("forked_from", admin.EmptyFieldListFilter),
    )
    search_help_text = _("A key, an ID, words from the input, or a requester.")
    actions = [each.as_action() for each in RUN_ACTIONS]
    change_form_template = "admin/hitl/run.html"
    fieldsets = [
        (None, {"fields": ["links", "standing", "workflow", "key", "started_by", "id"]}),
        (_("Times"), {"fields": ["created_at", "status_at", "pruned_at", "erased_at"]}),
        (_("Forks"), {"fields": ["original", "its_forks"]}),
        (_("Work"), {"fields": ["steps", "attempts", "input_tokens", "output_tokens"]}),
        (
            _("Values"),
            {"fields": ["given", "runtime_context", "run_config", "latest_state", "failure"]},
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        requester = F(f"requester__{accounts.name_field()}")
        return Run.objects.brief().defer("error").annotate(requested_by=requester)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """The columns read each run's `line`, which is loaded for the whole page at once."""
        listed = super().get_changelist_instance(request)
        for line in lines_of(request.user, list(listed.result_list)):
            vars(line.run)["line"] = line
        return listed

    def has_act_permission(self, request: HttpRequest) -> bool:
        return roles_of(request.user).is_admin

    def with_id(self, wanted: UUID) -> Q:
        return Q(pk=wanted) | Q(forked_from=wanted)

    def with_words(self, typed: str) -> Q:
        requesters = list(base.accounts_named(typed).values_list("pk", flat=True))
        return find_runs(typed).on() | Q(requester__in=requesters)

    def get_urls(self) -> list[URLPattern]:
        views: list[tuple[str, Callable[..., Any], str]] = [
            ("history/", history.timeline, "run-history"),
            ("history.json", history.export, "run-export"),
            ("compare/", history.compare, "run-compare"),
            ("checkpoints/<checkpoint_id>/", history.state, "run-state"),
            ("checkpoints/<checkpoint_id>/fork/", forks.fork, "run-fork"),
        ]
        guard, in_admin = self.admin_site.admin_view, audit.via("admin")
        ours = [
            path(f"<uuid:run_id>/{at}", in_admin(page(guard(view))), name=name)
            for at, view, name in views
        ]
        return ours + super().get_urls()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if self.has_act_permission(request):
            context["run_actions"] = [
                s for s in RUN_ACTIONS if context["original"].status in s.statuses
            ]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("run"))
    def name(self, run: Run) -> str:
        return _("%(run)s (fork)") % {"run": run} if run.forked_from_id else str(run)

    @admin.display(description=_("status"))
    def standing(self, run: Run) -> str:
        return base.state_badge(run.status, run.get_status_display())

    @admin.display(description=_("outcome"))
    def outcome(self, run: Any) -> str:
        label = run.line.outcome.label
        if name := run.line.cancelled_by:
            label = _("Cancelled by %(name)s") % {"name": name}
        return base.state_badge(run.line.outcome.look, label)

    @admin.display(description=_("amount"))
    def amount(self, run: Any) -> str:
        return money(*run.line.money) if run.line.money else "-"

    @admin.display(description=_("started by"))
    def started_by(self, run: Any) -> str:
        return run.requested_by or "-"

    @admin.display(description=_("steps"))
    def steps(self, run: Run) -> int:
        return run.step_count

    @admin.display(description=_("history"))
    def timeline(self, run: Run) -> str:
        return base.history_link(run.pk)

    @admin.display(description=_("see also"))
    def links(self, run: Run) -> str:
        lists = ("approvals_approval", "approvals_decision", "approvals_auditentry")
        return in_a_row(
            base.history_link(run.pk),
            link(_("Run page"), "hitl:run", run.pk),
            *base.related(run.pk, "workflows_checkpoint", *lists),
        )

    @admin.display(description=_("forked from"))
    def original(self, run: Run) -> str:
        return base.run_link(run.forked_from_id) if run.forked_from_id else "-"

    @admin.display(description=_("forks"))
    def its_forks(self, run: Run) -> str:
        return in_a_row(*map(base.run_link, run.forks.values_list("pk", flat=True))) or "-"

    @admin.display(description=_("input"))
    def given(self, run: Run) -> str:
        return base.as_json(run.input)

    @admin.display(description=_("context"))
    def runtime_context(self, run: Run) -> str:
        return base.as_json(masked(run.context))

    @admin.display(description=_("config"))
    def run_config(self, run: Run) -> str:
        return base.as_json(masked(run.config))

    @admin.display(description=_("state"))
    def latest_state(self, run: Run) -> str:
        return base.as_json(run.state)

    @admin.display(description=_("error"))
    def failure(self, run: Run) -> str:
        return base.as_text(f"{explained(run.error, run.status)}\n\n{run.traceback}".strip())


@admin.register(Checkpoint)
class CheckpointAdmin(ReadOnlyAdmin):
    list_display = ("checkpoint_id", "of_run", "step", "inside", "branch", "created_at", "links")
    list_filter = (
        base.by_workflow("run__workflow"),
        "abandoned",
        ("created_at", base.ByDate),
    )
    search_help_text = _("A run's key, ID or input, or a checkpoint ID.")
    ordering = ("-id",)
    large_columns = ("data",)
    fields = (
        *("links", "of_run", "step", "inside", "branch"),
        *("created_at", "checkpoint_id", "parent_id"),
    )

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).annotate(run_title=F("run__title"))

    def with_id(self, wanted: UUID) -> Q:
        is_run = Run.objects.filter(pk=wanted).exists()
        return Q(run=wanted) if is_run else Q(checkpoint_id=str(wanted))

    def with_words(self, typed: str) -> Q:
        return find_runs(typed).on("run")

    @admin.display(description=_("run"))
    def of_run(self, checkpoint: Any) -> str:
        return base.run_link(checkpoint.run_id, checkpoint.run_title)

    @admin.display(description=_("subgraph"))
    def inside(self, checkpoint: Checkpoint) -> str:
        return " › ".join(path_of(checkpoint.namespace)) or "-"

    @admin.display(description=_("abandoned"))
    def branch(self, checkpoint: Checkpoint) -> str:
        return base.state_badge("superseded", str(_("Abandoned"))) if checkpoint.abandoned else "-"

    @admin.display(description=_("see also"))
    def links(self, checkpoint: Checkpoint) -> str:
        run, own = checkpoint.run_id, checkpoint.checkpoint_id
        return in_a_row(
            link(_("State"), "admin:run-state", run, own),
            link(_("History"), "admin:run-history", run, query=f"?at={own}#at-{own}"),
        )
