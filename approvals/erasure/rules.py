"""Erases a person from earlier versions of the rules, and from entries that belong to no run."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from approvals.audit import queries
from approvals.config.sections import BLOCKED
from approvals.erasure.person import Person
from approvals.models import AuditEntry, OrderRules, Policy
from approvals.models.translated import ERASED
from approvals.policies.conditions import IN_LIST

# The names of these may be made from the data, as a file's often is.
NAMED = ("import.stopped", "schedule.", "assistant.")
WITH_CONDITIONS = ("order_rules.saved", "policy.")


class Rules:
    def __init__(self, person: Person) -> None:
        self.person = person
        self.versions = list(OrderRules.objects.all())
        # The lists that a rule has ever tested their field against.
        self.lists = {
            each["value"]
            for version in self.versions
            for rule in version.document.get("rules", [])
            for each in rule["when"]
            if each["op"] == IN_LIST and person.has_field(each["field"])
        }

    def in_force(self) -> Iterator[str]:
        """To take them out would change what is decided, and might unblock them. A person must."""
        if self.versions and self._without(latest := self.versions[0].document) != latest:
            yield _("The order rules in force")
        for name, when in Policy.objects.values_list("name", "when"):
            if self._without(when) != when:
                yield _("The policy “%(name)s”") % {"name": name}

    def are_changed_in(self, request: dict[str, Any]) -> bool:
        """Whether a change that waited for approval has them in a list, a condition or a block."""
        blocked = [each["name"] for each in request["changes"] if each["section"] == BLOCKED]
        is_block = self.person.is_anywhere_in({"customer": blocked})
        return is_block or self._without(request) != request

    def erase(self) -> dict[AuditEntry, dict[str, Any]]:
        """Returns the new data of entries. While a rule names them, its history is left too."""
        has_history = not any(self.in_force())
        for version in self.versions if has_history else []:
            if (document := self._without(version.document)) != version.document:
                OrderRules.objects.filter(pk=version.pk).update(document=document)
        starts = [*NAMED, *WITH_CONDITIONS * has_history]
        events = Q(*(Q(event__startswith=each) for each in starts), _connector=Q.OR)
        changes = {}
        for batch in queries.batches(AuditEntry.objects.filter(events, run_id=None)):
            for entry in (each for each in batch if isinstance(each, AuditEntry)):
                data = self._without(entry.data)
                if entry.event.startswith(NAMED) and self.person.is_spelt_in(data.get("name")):
                    data["name"] = ERASED
                if data != entry.data:
                    changes[entry] = data
        return changes

    def _without(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self._without(each) for each in data]
        if not isinstance(data, dict):
            return data
        if {"field", "op", "value"} <= data.keys():
            is_theirs = data["op"] != IN_LIST and self.person.has_field(data["field"])
            return data | {"value": self._struck(data["value"], True)} if is_theirs else data
        return {
            name: {key: self._struck(each, key in self.lists) for key, each in value.items()}
            if name in ("lists", "list_changes")
            else self._without(value)
            for name, value in data.items()
        }

    def _struck(self, data: Any, is_their_field: bool) -> Any:
        if isinstance(data, dict):
            return {name: self._struck(each, is_their_field) for name, each in data.items()}
        if isinstance(data, list):
            return [self._struck(each, is_their_field) for each in data]
        is_them = self.person.has_value(data) and (is_their_field or self.person.is_spelt_in(data))
        return ERASED if is_them else data
