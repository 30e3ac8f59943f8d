"""The one door by which pages, the API and commands change policies, forms and the like."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.conf import CHANGE_WORKFLOW
from approvals.config import sections
from approvals.config.sections import SWITCHES, Change, Document
from approvals.policies import separation
from approvals.users.accounts import name_of
from approvals.users.roles import Visitor, roles_of
from workflows.db.user_model import User
from workflows.errors import Forbidden
from workflows.lib import strict_json
from workflows.lib.values import column_text, same
from workflows.models import Run
from workflows.runs.start import new_run, queue_new


@dataclass(frozen=True)
class Result:
    document: Document | None
    # The run whose item a second manager must approve. None if the change has been made.
    waits_in: Run | None


def require_editor(user: Visitor, section: str = "") -> None:
    if section == SWITCHES and not roles_of(user).is_admin:
        raise Forbidden(_("Only admins can do this."))
    if not roles_of(user).sets_rules:
        raise Forbidden(_("Only policy managers and admins can change this."))


def change(user: User, section: str, name: str, given: Any) -> Result:
    """None deletes the document, and the result then has it as it was."""
    require_editor(user, section)
    wanted = sections.change_to(section, name, given)
    return Result(wanted["before"] if given is None else wanted["after"], submit(user, [wanted]))


def submit(author: User | None, changes: Sequence[Change]) -> Run | None:
    """A command has no author. Returns the run in which the changes wait, if they must."""
    if not separation.is_on():
        sections.write(changes, author)
        return None
    real = [each for each in changes if not same(each["before"], each["after"])]
    return _ask_for(author, real) if real else None


@transaction.atomic
def _ask_for(author: User | None, changes: list[Change]) -> Run:
    input = {"by": author and name_of(author), "changes": changes}
    strict_json.require_storable(input)
    # Pressing Save twice asks once.
    for run in Run.objects.filter(workflow=CHANGE_WORKFLOW).exclude(
        status__in=[*Run.ENDED, *Run.STUCK]
    ):
        if same(run.input, input):
            return run
    run = new_run(CHANGE_WORKFLOW, input, requester=author)
    run.title = column_text(", ".join(each["name"] for each in changes), 80)
    return queue_new([run], Run.Priority.NEW)[0]
