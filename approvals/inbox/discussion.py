"""Comments on an item, questions to its requester, and the files that come with them."""

import hashlib
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Prefetch, QuerySet, Sum
from django.utils.translation import gettext as _

from approvals.inbox.decide import get_approval, is_routed, lock_item, lock_pending, require_comment
from approvals.inbox.events import Event, record_event
from approvals.inbox.hidden_results import is_secret
from approvals.inbox.snoozing import wake_all
from approvals.models import Approval, Attachment, Comment
from approvals.users.accounts import name_of
from approvals.users.roles import roles_of
from workflows.db.user_model import User
from workflows.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from workflows.lib.values import column_text

MEGABYTE = 1024 * 1024
MOST_FILES, MOST_BYTES, MOST_BYTES_AN_ITEM = 5, 10 * MEGABYTE, 50 * MEGABYTE
EVENTS: dict[str, Event] = {
    "remark": "commented",
    "question": "info_requested",
    "reply": "info_given",
}

# Each with its name.
Files = Sequence[tuple[str, bytes]]


def is_requester(user: User, approval: Approval) -> bool:
    own = Approval.objects.filter(pk=approval.pk, run__requester=user)
    return roles_of(user).may_start and own.exists()


def may_comment(user: User, approval: Approval) -> bool:
    return is_routed(user, approval) or is_requester(user, approval)


def can_be_asked(approval: Approval) -> bool:
    """Whether its requester could read a question."""
    person = approval.run.requester
    return bool(person and Approval.objects.visible_to(person).filter(pk=approval.pk).exists())


def readable_comments(user: User, approval: Approval) -> QuerySet[Comment]:
    """Remarks on a hidden result may quote it. What is said to the requester is theirs to read."""
    files = Prefetch("attachments", Attachment.objects.defer("content"))
    comments = approval.comments.prefetch_related(files)
    return comments.exclude(kind=Comment.Kind.REMARK) if is_secret(user, approval) else comments


def get_attachment(user: User, approval_id: UUID, attachment_id: UUID) -> Attachment:
    comments = readable_comments(user, get_approval(user, approval_id))
    if found := Attachment.objects.filter(pk=attachment_id, comment__in=comments).first():
        return found
    raise NotFound(_("There is no such file, or you may not see it."))


@transaction.atomic
def add_comment(user: User, approval_id: UUID, text: str, files: Files = ()) -> Comment:
    """A closed item takes comments too. The requester's answers any question that was put."""
    if not may_comment(user, get_approval(user, approval_id)):
        raise Forbidden(_("Only the requester and those who may decide an item can comment on it."))
    approval = lock_item(None, approval_id)
    is_theirs = approval.run.requester_id == user.pk
    if not (is_theirs and (approval.info_wanted_by or not is_routed(user, approval))):
        return _post(user, approval, Comment.Kind.REMARK, text, files)
    asker, approval.info_wanted_by = approval.info_wanted_by, ""
    approval.save_routing()
    wake_all(approval)
    return _post(user, approval, Comment.Kind.REPLY, text, files, to=asker)


@transaction.atomic
def request_info(user: User, approval_id: UUID, text: str, files: Files = ()) -> Comment:
    """The item can still be decided meanwhile, and its deadline stands."""
    approval = lock_pending(user, approval_id)
    if approval.run.requester_id == user.pk or not can_be_asked(approval):
        raise Conflict(_("This item has no other requester who could read your question."))
    if not text.strip():
        raise Invalid(_("Write a few words."))
    approval.info_wanted_by = name_of(user)
    approval.save_routing()
    return _post(user, approval, Comment.Kind.QUESTION, text, files)


def _post(
    user: User, approval: Approval, kind: str, text: str, files: Files, **about: Any
) -> Comment:
    if approval.erased_at:
        raise Conflict(_("This item's data was erased, so it takes no more comments."))
    require_comment(text)
    if not (text.strip() or files):
        raise Invalid(_("Write a few words."))
    _require_room(approval, files)
    comment = Comment.objects.create(approval=approval, by=name_of(user), text=text, kind=kind)
    kept = [
        Attachment.objects.create(
            comment=comment,
            name=_plain_name(name),
            size=len(content),
            sha256=hashlib.sha256(content).hexdigest(),
            content=content,
        )
        for name, content in files
    ]
    about |= {"files": [describe_file(each) for each in kept]} if kept else {}
    record_event(approval, EVENTS[kind], user, text=text, **about)
    return comment


def describe_file(file: Attachment) -> dict[str, Any]:
    return {"id": str(file.pk), "name": file.name, "size": file.size, "sha256": file.sha256}


def _require_room(approval: Approval, files: Files) -> None:
    size = sum(len(content) for _name, content in files)
    if len(files) > MOST_FILES or size > MOST_BYTES:
        raise TooLarge(_("Attach at most 5 files at once, of 10 MB together."))
    if not all(content for _name, content in files):
        raise Invalid(_("A file is empty."))
    kept = Attachment.objects.filter(comment__approval=approval)
    if files and size + (kept.aggregate(all=Sum("size"))["all"] or 0) > MOST_BYTES_AN_ITEM:
        raise TooLarge(_("An item holds at most 50 MB of files."))


def _plain_name(name: str) -> str:
    """Without the marks that could show "exe.pdf" for "fdp.exe"."""
    shown = "".join(each for each in name if each.isprintable() and each not in "/\\")
    return column_text(shown.strip()[-200:]) or "file"
