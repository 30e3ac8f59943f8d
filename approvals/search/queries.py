"""The search of runs and of items, as every list calls it."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q

from approvals.models import Approval, ItemText, RunText
from approvals.search.index import Found, find
from approvals.search.texts import status_tag
from approvals.search.words import Term, terms_in, whole_words_in
from approvals.users.roles import Roles, Visitor, roles_of


def find_runs(typed: str, *, whole_words: bool = False) -> Found:
    """Search the runs. It takes no user, as all who see a run may read the same words of it."""
    return find(RunText, whole_words_in(typed) if whole_words else terms_in(typed))


def find_items(
    user: Visitor | Roles,
    typed: str,
    tags: Iterable[str] = (),
    *,
    is_waiting: bool | None = None,
    oldest_first: bool = False,
) -> Found:
    """Search the items, by only those of their words that this person may read."""
    columns = {"text": Q(), "said": Q(), "secret": Q()}
    if not roles_of(user).reads_everything:
        theirs = Approval.objects.routed_to(user).filter(pk=OuterRef("approval"))
        columns["secret"] = Q(Exists(theirs))
    terms = [*terms_in(typed), *(Term(tag=tag) for tag in tags)]
    # A word that is common among decided items may be rare among waiting ones, or the reverse.
    within = "" if is_waiting is None else status_tag(is_waiting)
    return find(ItemText, terms, columns, within=within, oldest_first=oldest_first)


def find_items_by_any_decision(typed: str) -> Found:
    """Search the items, by their void decisions too. Only for admins and auditors."""
    return find(ItemText, terms_in(typed), dict.fromkeys(ItemText.TEXTS, Q()))
