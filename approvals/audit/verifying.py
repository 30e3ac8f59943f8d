"""Checks the chain of hashes, and works out what was done to it where it breaks."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from approvals.audit import erasures
from approvals.audit.erasures import Seals, erased_by
from approvals.audit.queries import Unreadable, batches, select
from approvals.audit.trail import START
from approvals.models import AuditEntry

# If entries were deleted and the rest renumbered, we recognise that for up to this many.
WIDEST_CLOSED_GAP = 100

MISSING = gettext_noop("missing")
UNREADABLE = gettext_noop("unreadable")
CHANGED = gettext_noop("changed or inserted, unless the entry just before was rewritten or removed")
UNCHECKED = gettext_noop("cannot be checked, as the entry before it is missing")
INSERTED = gettext_noop("inserted")


@dataclass(frozen=True)
class Finding:
    first: int
    last: int
    fault: str

    def __str__(self) -> str:
        if self.first == self.last:
            return _("Entry %(first)s: %(fault)s.") % vars(self)
        return _("Entries %(first)s to %(last)s: %(fault)s.") % vars(self)


@dataclass(frozen=True)
class Link:
    """An entry as the next one sees it. `written_as` is the number that it first had."""

    number: int
    written_as: int
    hash: str
    # What its content hashes to, in case only the stored hash was changed.
    computed: str = ""


class Verification:
    """Go through `findings()`. The attributes then describe the whole trail."""

    def __init__(self, earlier_head: str | None = None) -> None:
        self.earlier_head = earlier_head
        # The number of the entry that has the earlier head as its hash.
        self.earlier_at: int | None = 0 if earlier_head == START else None
        self.count, self.head = 0, START
        # How many entries have been erased, and the erasures that were made after the earlier head.
        self.erased, self.erasures_since = 0, 0
        self._previous = self._sound = Link(0, 0, START)
        self._seals = Seals([])

    def findings(self) -> Iterator[Finding]:
        """Neighbours with the same fault come as one finding."""
        held = None
        for found in self._each_finding():
            if held and (held.fault, held.last + 1) == (found.fault, found.first):
                held = replace(held, last=found.last)
                continue
            if held:
                yield held
            held = found
        if held:
            yield held

    def notes(self) -> list[str]:
        """What its reader should know of a trail that has passed."""
        erased = _("Entries with erased data: %(erased)d. Each matches the record of its erasure.")
        since = _(
            "Erasures since the earlier head: %(erasures_since)d. That head cannot vouch for the "
            "entries that they changed. Check on the Audit page that you expect them, and keep "
            "the new head."
        )
        return [
            text % vars(self)
            for text, count in [(erased, self.erased), (since, self.erasures_since)]
            if count
        ]

    def _each_finding(self) -> Iterator[Finding]:
        for batch in batches(select()):
            self._seals = Seals(batch)
            for entry in batch:
                self.count += 1
                if not isinstance(entry.number, int) or entry.number < 1:
                    number = self._previous.number
                    fault = _("followed by a stray entry, %(number)s")
                    yield Finding(number, number, fault % {"number": repr(entry.number)})
                    continue
                yield from self._check(entry)
                self.head = entry.hash
                self.erased += erased_by(entry) is not None
                if self.earlier_at is not None and getattr(entry, "event", "") == erasures.EVENT:
                    self.erasures_since += 1
                if entry.hash == self.earlier_head:
                    self.earlier_at = entry.number

    def _check(self, entry: AuditEntry | Unreadable) -> Iterator[Finding]:
        number, previous, sound = entry.number, self._previous, self._sound
        if isinstance(entry, AuditEntry) and (origin := self._origin(entry)):
            parent, written_as = origin
            if parent is not previous:
                yield Finding(sound.number + 1, previous.number, _(INSERTED))
            if written_as != number:
                fault = _("renumbered by %(shift)s") % {"shift": f"{number - written_as:+}"}
                yield Finding(number, number, fault)
            self._previous = self._sound = Link(number, written_as, entry.hash)
            return
        if gap := number > previous.number + 1:
            yield Finding(previous.number + 1, number - 1, _(MISSING))
        computed = ""
        if isinstance(entry, Unreadable):
            yield Finding(number, number, _(UNREADABLE))
        elif gap:
            yield Finding(number, number, _(UNCHECKED))
        else:
            yield Finding(number, number, _(CHANGED))
            computed = entry.hash_after(previous.hash)
        written_as = previous.written_as + number - previous.number
        self._previous = Link(number, written_as, entry.hash, computed)

    def _origin(self, entry: AuditEntry) -> tuple[Link, int] | None:
        """The entry that this one was written after, and the number that it was given then."""
        previous, sound = self._previous, self._sound
        guesses = [(previous, previous.hash, previous.written_as + 1)]
        if previous is not sound:
            guesses += [
                (previous, previous.hash, entry.number),
                (previous, previous.computed, entry.number),
                (sound, sound.hash, sound.written_as + 1),
            ]
            if previous.number == sound.number + 1:
                ahead = range(entry.number + 1, entry.number + WIDEST_CLOSED_GAP + 1)
                guesses += [(previous, previous.hash, number) for number in ahead]
        for parent, parent_hash, number in guesses:
            if self._seals.vouch_for(_numbered(entry, number), parent_hash):
                return parent, number
        return None


def _numbered(entry: AuditEntry, number: int) -> AuditEntry:
    if number != entry.number:
        entry = copy.copy(entry)
        entry.number = number
    return entry
