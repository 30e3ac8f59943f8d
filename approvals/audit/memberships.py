"""Who was in which group, and when, worked out from the trail's entries about accounts."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from approvals.audit.queries import batches
from approvals.models import AuditEntry
from approvals.users import accounts

EVENTS = [
    f"{noun}.{verb}" for noun in ("account", "group") for verb in ("created", "changed", "deleted")
]
# Being an admin is listed as a group, under a name that none can have.
ADMINS = ""


@dataclass
class Spell:
    """One stretch of time in one group, while the account was active. Names are the latest."""

    person: str
    group: str
    # None where the change was made outside the desk's pages and commands, and has no entry.
    began: AuditEntry | None
    ended: AuditEntry | None = None
    is_over: bool = False

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return not (self.began and self.began.at > end) and not (
            self.ended and self.ended.at < start
        )


def spells() -> list[Spell]:
    replay = _Replay()
    for batch in batches(AuditEntry.objects.filter(event__in=EVENTS)):
        for entry in batch:
            if isinstance(entry, AuditEntry):
                replay.take(entry)
    replay.catch_up()
    return sorted(replay.spells, key=lambda each: (each.group.casefold(), each.person.casefold()))


class _Replay:
    def __init__(self) -> None:
        self.spells: list[Spell] = []
        # By person: their groups, also while they are inactive, and their spells that go on.
        self.groups: dict[str, set[str]] = defaultdict(set)
        self.open: dict[str, dict[str, Spell]] = defaultdict(dict)
        self.inactive: set[str] = set()

    def take(self, entry: AuditEntry) -> None:
        noun, verb = entry.event.split(".")
        name, changes = entry.data[noun], entry.data.get("changes", {})
        if "name" in changes:
            self._rename(noun, changes["name"]["from"], name)
        before = {field: change["from"] for field, change in changes.items()}
        after = {field: change["to"] for field, change in changes.items()}
        if verb == "created":
            after = entry.data
        elif verb == "deleted":
            before, after = entry.data, {"groups": [], "is_superuser": False, "members": []}
        apply = self._set_account if noun == "account" else self._set_members
        apply(name, before, None)
        apply(name, after, entry)

    def catch_up(self) -> None:
        """The accounts as they are now have the last word."""
        now: dict[str, set[str]] = {person: set() for person in self.open}
        rows = accounts.active().values_list(accounts.name_field(), "is_superuser", "groups__name")
        for person, is_admin, group in rows:
            now.setdefault(str(person), set()).update([ADMINS] * is_admin, filter(None, [group]))
        for person, groups in now.items():
            self._settle(person, groups, None)

    def _set_account(self, person: str, facts: dict[str, Any], entry: AuditEntry | None) -> None:
        had = self.groups[person]
        groups = set(facts.get("groups", had - {ADMINS}))
        self.groups[person] = groups | (
            {ADMINS} if facts.get("is_superuser", ADMINS in had) else set()
        )
        if "is_active" in facts:
            (self.inactive.discard if facts["is_active"] else self.inactive.add)(person)
        self._follow(person, entry)

    def _set_members(self, group: str, facts: dict[str, Any], entry: AuditEntry | None) -> None:
        if "members" in facts:
            for person in {*self.groups, *facts["members"]}:
                theirs = self.groups[person]
                (theirs.add if person in facts["members"] else theirs.discard)(group)
                self._follow(person, entry)

    def _follow(self, person: str, entry: AuditEntry | None) -> None:
        self._settle(person, set() if person in self.inactive else self.groups[person], entry)

    def _settle(self, person: str, groups: set[str], entry: AuditEntry | None) -> None:
        going_on = self.open[person]
        for group in going_on.keys() - groups:
            spell = going_on.pop(group)
            spell.ended, spell.is_over = entry, True
        for group in groups - going_on.keys():
            going_on[group] = Spell(person, group, entry)
            self.spells.append(going_on[group])

    def _rename(self, noun: str, old: str, new: str) -> None:
        field = "person" if noun == "account" else "group"
        for spell in self.spells:
            if getattr(spell, field) == old:
                setattr(spell, field, new)
        if noun == "account":
            self.groups[new], self.open[new] = self.groups.pop(old, set()), self.open.pop(old, {})
            self.inactive = {new if each == old else each for each in self.inactive}
            return
        for person, groups in self.groups.items():
            self.groups[person] = {new if each == old else each for each in groups}
            self.open[person] = {each.group: each for each in self.open[person].values()}
