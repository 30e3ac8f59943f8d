"""Approvals, which are the inbox's items, and who sees which."""

import uuid
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from approvals.models.absences import Snooze
from approvals.models.decisions import Decision
from approvals.models.policies import Priority
from approvals.models.rules import Rule, mark_of
from approvals.models.search import fold
from approvals.models.seats import Seat, replace_seats, seating
from approvals.models.translated import Translated, or_erased, translated
from approvals.questions import Asked, Question, read
from approvals.questions.kinds.open import OPEN
from approvals.questions.translation import reworded
from approvals.users.roles import Roles, Visitor, roles_of
from workflows.db import clock
from workflows.db.compiled import compiled
from workflows.db.user_model import User
from workflows.db.writes import insert, save
from workflows.fields import JSONText
from workflows.lib.values import column_text, digest, jsonable
from workflows.models import Pause, Run


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def visible_to(self, user: Visitor | Roles) -> Self:
        """Who sees what. Pages, the API and sockets all start from here."""
        roles = roles_of(user)
        if roles.reads_everything:
            return self
        theirs = _routed_to(user)
        if roles.is_requester:
            theirs |= Q(run__requester=roles.requester_id)
        return self.filter(theirs, admins_only=False)

    def routed_to(self, user: Visitor | Roles) -> Self:
        """The items that have come to this person to decide, whatever their status or stage."""
        if (roles := roles_of(user)).decides_everything:
            return self
        theirs = _routed_to(user) & Q(admins_only=False)
        return self.filter(theirs | Q(admins_only=True) if roles.is_admin else theirs)

    def decidable_by(self, user: Visitor | Roles) -> Self:
        """Of those, the ones that do not wait for another stage."""
        items = self.routed_to(user)
        return items if roles_of(user).decides_everything else items.filter(_has_turn(user))

    def listed_for(self, user: Visitor | Roles) -> Self:
        """What lists show. An item that has moved on to another stage can still be opened."""
        if (roles := roles_of(user)).reads_everything:
            return self
        own = Q(run__requester=roles.requester_id) if roles.is_requester else Q()
        return self.visible_to(user).filter(_has_turn(user) | own)

    def snoozed_by(self, user: Visitor | Roles, *, snoozed: bool = True) -> Self:
        if (sleeper := roles_of(user).snoozer_id) is None:
            return self.filter(pk__in=[]) if snoozed else self
        own = Snooze.objects.filter(approval=OuterRef("pk"), user=sleeper, until__gt=clock.now())
        return self.filter(Exists(own) if snoozed else ~Exists(own))

    def in_trouble(self) -> Self:
        return self.filter(trouble__gt="")

    def pending(self) -> Self:
        return self.filter(status=Approval.Status.PENDING)

    def inbox(self) -> Self:
        return self.pending().order_by("priority", "created_at", "id")

    def claimed_by(self, user: Visitor) -> Self:
        return self.filter(claimed_by=user.pk, claim_expires_at__gt=clock.now())

    def unclaimed(self) -> Self:
        return self.filter(Q(claimed_by=None) | Q(claim_expires_at__lte=clock.now()))

    def overdue(self) -> Self:
        return self.pending().filter(due_at__lte=clock.now())

    def not_answered_by(self, user: Visitor) -> Self:
        votes = Decision.objects.filter(approval=OuterRef("pk"), void=False, idle="")
        return self.filter(~Exists(votes.filter(Q(user=user.pk) | Q(acted_for=user.pk))))

    def matching(self, words: str) -> Self:
        """By the question's words, with no index. Lists use `approvals.search`, which has one."""
        return self.filter(*(Q(search__contains=word) for word in fold(words).split()))

    def archive(self) -> Self:
        return self.filter(closed_at__isnull=False).order_by("-closed_at", "-id")


def _routed_to(user: Visitor | Roles) -> Q:
    # No group has the id 0. With an empty list Django would make no SQL for `compiled` to keep.
    links = Approval.groups.through.objects.filter(group__in=roles_of(user).group_ids or [0])
    theirs = Q(Exists(links.filter(approval=OuterRef("pk"))))
    if people := roles_of(user).person_ids:
        theirs |= Q(Exists(Seat.objects.filter(approval=OuterRef("pk"), user__in=people)))
    return theirs


def _has_turn(user: Visitor | Roles) -> Q:
    roles = roles_of(user)
    theirs = Q(group__in=roles.group_ids or [0]) | Q(user__in=roles.person_ids)
    seat = Seat.objects.filter(theirs, approval=OuterRef("pk"), is_now=True)
    return Q(has_seats=False) | Q(closed_at__isnull=False) | Q(admins_only=True) | Q(Exists(seat))


@compiled
def _remaining_groups(*, keys: list[int]) -> models.QuerySet[Group, int]:
    return Group.objects.filter(pk__in=keys).values_list("pk", flat=True)


@compiled
def _decisions(*, approval_id: uuid.UUID) -> models.QuerySet[Decision]:
    return Decision.objects.filter(approval=approval_id)


class Approval(Translated):
    """One question in the inbox. The columns from `kind` on repeat its payload, for quick lists."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        DECIDED = "decided", _("Decided")
        SUPERSEDED = "superseded", _("Superseded")
        CANCELLED = "cancelled", _("Cancelled")

    class Trouble(models.TextChoices):
        NOBODY = "nobody", _("Too few people are left who may decide it.")
        UNROUTED = "unrouted", _("Its policy could not be applied, so no group has it.")
        DEFAULT_FAILED = "default_failed", _("The answer that its deadline was to give failed.")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="approvals")
    pause = models.OneToOneField(Pause, models.CASCADE, related_name="approval")
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PENDING)
    version = models.PositiveIntegerField(_("version"), default=1)
    # The answer that is waiting for more people to agree, or that settled the item.
    proposal = JSONText()
    # Set while the item is decided, but neither its run nor the outbox has been told.
    undo_until = models.DateTimeField(null=True, blank=True)

    # The admin's form that gives its actions, as that was when it last applied: `name`, `answers`
    # or `schema`, and under `was` the kind that the item would have without it.
    form = JSONText()
    # What the desk knew of its subject when it was asked. For an order, how it was judged.
    known = JSONText()

    # The policies that matched, as they were then. Use `rules` to read them. `groups`, `due_at` and
    # `timer_at` are worked out from them.
    frozen_rules = JSONText(default=list)
    groups = models.ManyToManyField(Group, related_name="+")
    priority = models.PositiveSmallIntegerField(
        _("priority"), choices=Priority, default=Priority.NORMAL
    )
    due_at = models.DateTimeField(_("due at"), null=True, blank=True)
    # When a reminder, a deadline, the end of a claim or the delivery is next due.
    timer_at = models.DateTimeField(null=True, blank=True)
    claimed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    claim_expires_at = models.DateTimeField(null=True, blank=True)
    # Who gave it to `claimed_by`. Empty if they took it themselves.
    assigned_by = models.CharField(max_length=150, blank=True, default="", db_default="")
    admins_only = models.BooleanField(default=False)
    # Whether `Seat` says whose turn it is.
    has_seats = models.BooleanField(default=False, db_default=False)
    # Why a pending item needs an admin.
    trouble = models.CharField(
        max_length=20, choices=Trouble, blank=True, default="", db_default=""
    )
    # Who waits for the requester to answer a question of theirs.
    info_wanted_by = models.CharField(max_length=150, blank=True, default="", db_default="")
    # Why the graph refused the last answer.
    error = models.TextField(_("error"), blank=True)
    created_at = models.DateTimeField(_("created at"), default=clock.now)
    closed_at = models.DateTimeField(_("closed at"), null=True, blank=True)
    # Since then, it says only who decided it, when, and how. See `approvals.erasure`.
    erased_at = models.DateTimeField(null=True, blank=True)

    kind = models.CharField(_("kind"), max_length=30)
    workflow = models.CharField(_("workflow"), max_length=200)
    node = models.CharField(_("node"), max_length=200)
    title = models.CharField(max_length=200)
    summary = models.CharField(max_length=200, blank=True)
    # Text, because SQLite has no exact decimals.
    amount = models.CharField(max_length=60, blank=True)
    currency = models.CharField(max_length=20, blank=True)
    # The amount again, only for sorting.
    size = models.FloatField(default=0)
    # The question's words, from which `ItemText` is made.
    search = models.TextField(blank=True)

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        ordering = ["created_at", "id"]
        constraints = [
            models.CheckConstraint(
                condition=Q(status="pending", closed_at__isnull=True)
                | (~Q(status="pending") & Q(closed_at__isnull=False)),
                name="approval_is_pending_until_closed",
            )
        ]
        indexes = [
            models.Index(fields=["status", "priority", "created_at", "id"], name="approval_inbox"),
            models.Index(fields=["status", "due_at"], name="approval_due"),
            models.Index(
                fields=["status", "claim_expires_at"],
                condition=Q(claim_expires_at__isnull=False),
                name="approval_claims",
            ),
            models.Index(
                fields=["timer_at"], condition=Q(timer_at__isnull=False), name="approval_timers"
            ),
            models.Index(fields=["-closed_at", "-id"], name="approval_archive"),
            models.Index(fields=["trouble"], condition=Q(trouble__gt=""), name="approval_trouble"),
        ]

    def __str__(self) -> str:
        return self.shown_title

    @property
    def shown_title(self) -> str:
        return translated(self.translations, "title") or or_erased(self.title)

    @property
    def shown_summary(self) -> str:
        return translated(self.translations, "summary") or self.summary

    @property
    def asked(self) -> Asked:
        pause = self.pause
        stored = bytes(pause.original) if pause.original else None
        return Asked(
            pause.payload,
            pause.response_schema,
            pause.node,
            pause.is_breakpoint,
            pause.tools,
            stored,
            pause.expects,
            self.form,
            self.known,
        )

    @property
    def form_mark(self) -> str:
        """Tells one form from another. A change of form leaves `version` alone, so that programs
        which answered the item before can still do so."""
        return digest(self.form)[:16] if self.form else ""

    @cached_property
    def question(self) -> Question:
        return self.read_question()

    def read_question(self) -> Question:
        """In the language that is active now."""
        if self.erased_at:
            return Question(kind=OPEN.name, title=self.shown_title, actions=())
        return reworded(read(self.asked, kind=self.kind), self.workflow)

    @cached_property
    def rules(self) -> list[Rule]:
        """All of these must be met to settle the item. After a change, call `save_routing`."""
        self._recorded_rules = self.frozen_rules
        return [Rule.load(stored) for stored in self.frozen_rules]

    def take_rules_change(self) -> dict[str, str] | None:
        """For the audit trail: its rules' digests when they were read or last taken, and now."""
        now, before = self.rules, [Rule.load(stored) for stored in self._recorded_rules]
        self._recorded_rules = [rule.dump() for rule in now]
        change = {"from": mark_of(before), "to": mark_of(now)}
        return change if change["from"] != change["to"] else None

    def save_routing(self) -> None:
        """Save the item with what follows from its rules and status. Hold the run's lock."""
        before = [Rule.load(stored) for stored in self.frozen_rules]
        self.frozen_rules = [rule.dump() for rule in self.rules]
        self.has_seats = (seats := seating(self.rules)) is not None
        if self.is_pending:
            deadlines = (rule.due_at for rule in self.rules if rule.turn == "now")
            self.due_at = min(filter(None, deadlines), default=None)
        else:
            self.trouble = self.info_wanted_by = ""
        timers = [*(at for rule in self.rules for at in rule.timers), self.claim_expires_at]
        next_due = min(filter(None, timers), default=None)
        self.timer_at = next_due if self.is_pending else self.undo_until
        save(self)
        if self.status == self.Status.SUPERSEDED:
            self.decisions.filter(void=False).update(void=True)
        if seats != seating(before):
            replace_seats(self.pk, seats)
        had, has = (
            {key for rule in rules if rule.has_had_turn for key in rule.groups}
            for rules in (before, self.rules)
        )
        if gone := had - has:
            self.groups.remove(*gone)
        if new := has - had:
            # A group to escalate to may have been deleted since its policy was frozen.
            self._add_groups(_remaining_groups(keys=list(new)))

    def _add_groups(self, keys: list[int]) -> None:
        """As `groups.add` does, in a fraction of its time."""
        getattr(self, "_prefetched_objects_cache", {}).pop("groups", None)
        if links := [Approval.groups.through(approval_id=self.pk, group_id=key) for key in keys]:
            insert(links, on_conflict="DO NOTHING")

    def show_amount(self, question: Question) -> None:
        """Copy the question's amount to the columns that lists show. Call it after an edit."""
        self.amount = column_text(jsonable(question.amount) or "", 60)
        self.size, self.currency = float(question.amount or 0), column_text(question.currency, 20)

    @property
    def holder(self) -> User | None:
        """Who has claimed the item, unless that has lapsed."""
        live = self.claim_expires_at and self.claim_expires_at > clock.now()
        return self.claimed_by if live and self.claimed_by and self.claimed_by.is_active else None

    @property
    def seconds_to_undo(self) -> float:
        """The time left to undo. Zero once it is over, even before a worker delivers the answer."""
        left = (self.undo_until - clock.now()).total_seconds() if self.undo_until else 0
        return max(left, 0)

    @property
    def is_overdue(self) -> bool:
        return self.is_pending and self.due_at is not None and self.due_at <= clock.now()

    @property
    def is_pending(self) -> bool:
        return self.status == self.Status.PENDING

    @property
    def refused(self) -> Decision | None:
        """The answer that the graph refused, while the item waits for a better one."""
        return self.decisions.filter(value__isnull=False).last() if self.error else None

    @property
    def backers(self) -> list[Decision]:
        """The decisions that count. The first gave the answer, and the others agreed to it.

        For a list, prefetch `decisions`.
        """
        return [decision for decision in self.all_decisions() if not decision.void]

    def all_decisions(self) -> Iterable[Decision]:
        if "decisions" in getattr(self, "_prefetched_objects_cache", ()):
            return self.decisions.all()
        for decision in (found := _decisions(approval_id=self.pk)):
            decision.approval = self
        return found

    @property
    def outcome(self) -> Decision | None:
        """The decision that closed this item."""
        return None if self.is_pending else next(reversed(self.backers), None)
