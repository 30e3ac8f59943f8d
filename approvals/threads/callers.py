"""Who is calling, and which threads are theirs."""

from dataclasses import dataclass

from django.contrib.auth.models import AnonymousUser
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from approvals.models import Approval
from approvals.runs.actions import require_requester
from approvals.users.roles import Roles, Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden
from workflows.models import Thread


@dataclass(frozen=True)
class Caller:
    # None for a node of a run that nobody requested, as one that an operator began with a command.
    user: User | None
    # A node has its requester's rights, but what it sends is no person's decision.
    is_node: bool = False
    # Its token may start runs and read, and no more.
    is_limited: bool = False

    @property
    def visitor(self) -> Visitor:
        return self.user or AnonymousUser()

    @property
    def roles(self) -> Roles:
        return roles_of(self.visitor)

    def require_requester(self) -> None:
        if self.user:
            require_requester(self.user)

    def require_unlimited(self) -> None:
        if self.is_limited:
            raise Forbidden(_("This token may only start runs and read."))

    def account(self) -> User:
        """For what must belong to somebody."""
        if not self.user:
            raise Forbidden(_("This needs an account, and the calling run has no requester."))
        require_requester(self.user)
        return self.user

    def owns(self, thread: Thread) -> bool:
        if self.user is None:
            return not (thread.owner_name or thread.is_adopted)
        return self.roles.may_start and thread.owner_id == self.user.pk

    def require_control(self, thread: Thread) -> None:
        if not (self.owns(thread) or self.roles.is_admin):
            raise Forbidden(_("Only its owner and admins can change this thread."))

    def threads(self) -> QuerySet[Thread]:
        """By the same rule as `visible_runs`, with those that have no run yet."""
        kept = Thread.objects.filter(deleted_at=None)
        if self.user is None:
            return kept.filter(owner_name="", is_adopted=False)
        if self.roles.reads_everything:
            return kept
        theirs = Q(Exists(Approval.objects.routed_to(self.user).filter(run=OuterRef("pk"))))
        return kept.filter(theirs | Q(owner=self.user.pk) if self.roles.is_requester else theirs)
