"""What the trail says of an item's votes, and where the stored rows say otherwise.

Each entry that gives or takes back a vote also lists the votes that stand after it. Those of
release 0.1.0 do not, and are paired with the rows by their order.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from approvals.audit.queries import load_all
from approvals.models import Approval, AuditEntry, Decision
from approvals.users import accounts
from workflows.lib.values import column_text, digest, jsonable, same

EVENTS = [
    f"approval.{name}"
    for name in (
        "voted",
        "undone",
        "vote_lapsed",
        "reopened",
        "rerouted",
        "superseded",
        "cancelled",
    )
]
# A vote and its entry are written in one transaction, which may have waited for a lock.
MOST_APART = timedelta(minutes=5)


def about(vote: Decision) -> dict[str, Any]:
    """For its `voted` entry: all that decides how it counts and is shown, beyond the answer."""
    facts: dict[str, Any] = {
        "id": vote.pk,
        "account": vote.user_id,
        "for_account": vote.acted_for_id,
    }
    facts |= {"stages": vote.stages, "tone": vote.tone, "label": vote.label, "route": vote.route}
    return dict(jsonable(facts | {"early": vote.idle == Decision.Idle.EARLY}))


def standing(vote_ids: Iterable[int], proposal: Any) -> dict[str, Any]:
    """For an entry: the votes that are not void, and the answer that they are for."""
    return {"votes": list(vote_ids), "proposal": digest(proposal)}


@dataclass
class Record:
    """One item's entries, played through in order."""

    # The `voted` entry of each vote, by the vote's id.
    voted: dict[int, AuditEntry] = field(default_factory=dict)
    # The `voted` entries for which there is no row.
    rowless: list[AuditEntry] = field(default_factory=list)
    stands: set[int] = field(default_factory=set)
    lapsed: set[int] = field(default_factory=set)
    # The digest of what they stand for. None where only 0.1.0 has written.
    proposal: str | None = None
    _earlier: set[tuple[int, str | None]] = field(default_factory=set)
    _version: Any = None

    def play(self, entry: AuditEntry, rows: Sequence[int]) -> None:
        """`rows` are the ids of the item's stored votes, oldest first."""
        event, data = entry.event.removeprefix("approval."), entry.data
        if event == "voted":
            self._vote(entry, rows)
        elif event == "undone" and "standing" in data:
            # An undo can only bring back a vote that once stood for the same answer.
            proposal = data["standing"]["proposal"]
            once = {key for key, meant in self._earlier if meant in (proposal, None)}
            self._earlier = {each for each in self._earlier if each[0] != data["vote"]}
            self._stand(once.intersection(data["standing"]["votes"]) - {data["vote"]}, proposal)
        elif event == "vote_lapsed":
            self.lapsed.add(data.get("vote"))
        elif event in ("reopened", "superseded", "cancelled") or (
            event == "rerouted" and not data["to"]
        ):
            self._stand(set(), None)

    def _vote(self, entry: AuditEntry, rows: Sequence[int]) -> None:
        data, place = entry.data, len(self.voted) + len(self.rowless)
        key: Any = data["vote"]["id"] if "vote" in data else next(iter(rows[place:]), None)
        if key not in rows:
            self.rowless.append(entry)
        else:
            self.voted[key] = entry
        if "standing" in data:
            joined = self.stands.intersection(data["standing"]["votes"])
            self._stand(joined | {key}, data["standing"]["proposal"])
        else:
            # Another answer gave the item a new version, and voided the votes before it.
            self._stand({key, *(self.stands if data["version"] == self._version else ())}, None)
        self._version = data["version"]

    def _stand(self, votes: set[int], proposal: str | None) -> None:
        self.stands, self.proposal = votes, proposal
        self._earlier |= {(key, proposal) for key in votes}

    def backs_proposal(self, approval: Approval) -> bool:
        return not self.stands or self.proposal in (None, digest(approval.proposal))

    def differences(self, vote: Decision) -> list[str]:
        """The names of the row's columns that are not as its entry says."""
        entry = self.voted[vote.pk]
        return [name for name, is_same in self._comparisons(vote, entry) if not is_same]

    def _comparisons(self, vote: Decision, entry: AuditEntry) -> Iterator[tuple[str, bool]]:
        data = entry.data
        yield "by", vote.by == entry.actor
        yield "action", vote.action == column_text(data["action"])
        yield "value", same(jsonable(vote.value), data.get("value"))
        yield "comment", vote.comment == data["comment"]
        yield "for", vote.for_name == data.get("for", "")
        yield "at", abs(vote.at - entry.at) < MOST_APART
        counts = not (vote.void or vote.idle == Decision.Idle.UNBACKED)
        if "vote" not in data:
            # The name may since have been changed, so only another account that has it is wrong.
            named = accounts.everyone().filter(**{accounts.name_field(): entry.actor})
            is_named = vote.user is None or accounts.name_of(vote.user) == entry.actor
            yield "account", vote.acted_for_id is None and (is_named or not named.exists())
            # Its entries do not show every way in which a vote became void.
            yield "void", not counts or vote.pk in self.stands
            return
        for name, value in about(vote).items():
            is_deleted = value is None and name in ("account", "for_account")
            if name != "early":
                yield name, is_deleted or same(value, data["vote"][name])
        if vote.idle != Decision.Idle.UNBACKED:
            yield "void", counts == (vote.pk in self.stands)
        yield "idle", bool(vote.idle) == (vote.pk in self.lapsed or data["vote"]["early"])


def record_of(entries: Iterable[Any], rows: Sequence[Decision]) -> Record:
    """An entry that cannot be read is left out, so it backs nothing."""
    record, keys = Record(), [each.pk for each in rows]
    for entry in entries:
        if isinstance(entry, AuditEntry) and entry.event in EVENTS:
            try:
                record.play(entry, keys)
            except (KeyError, TypeError, AttributeError):
                continue
    return record


def differing(record: Record, vote: Decision) -> list[str]:
    try:
        return record.differences(vote)
    except (KeyError, TypeError, AttributeError):  # It has no entry, or none that can be read.
        return ["id"]


def unbacked(approval: Approval) -> list[Decision]:
    """The votes that would count, though the trail does not show them as they are stored."""
    rows = list(approval.decisions.select_related("user"))
    if not (counting := [each for each in rows if not (each.void or each.idle)]):
        return []
    own = AuditEntry.objects.filter(run_id=approval.run_id, approval_id=approval.pk)
    record = record_of(load_all(own.filter(event__in=EVENTS)), rows)
    if not record.backs_proposal(approval):
        return counting
    return [each for each in counting if differing(record, each)]
