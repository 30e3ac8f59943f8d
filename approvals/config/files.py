"""The desk's configuration as one JSON document, for version control."""

from typing import Any

from django.utils.translation import gettext as _

from approvals.config.sections import BLOCKED, ORDER_RULES, POLICIES, SECTIONS, SWITCHES, Change
from approvals.orders import advice as order_advice
from approvals.orders.rehearsal import rehearse
from approvals.policies.advice import findings
from approvals.policies.samples import Samples
from workflows.errors import Invalid
from workflows.lib.values import same

# A file must not be a way round the switch that guards changes.
IN_A_FILE = [name for name in SECTIONS if name not in (SWITCHES, BLOCKED)]


def export() -> dict[str, Any]:
    found = {section: SECTIONS[section].read_all() for section in IN_A_FILE}
    listed = {section: [each[name] for name in sorted(each)] for section, each in found.items()}
    return listed | {ORDER_RULES: found[ORDER_RULES].get(ORDER_RULES, {})}


def changes_in(file: Any) -> list[Change]:
    """What would make each of the file's sections all that the desk has. Raises `Invalid`."""
    if not isinstance(file, dict) or not file or not file.keys() <= set(IN_A_FILE):
        raise Invalid(
            _("The file must be an object with some of: %(names)s.")
            % {"names": ", ".join(IN_A_FILE)}
        )
    changes = []
    for section, listed in file.items():
        stored, given = SECTIONS[section].read_all(), _by_name(section, listed)
        for name in stored | given:
            before, after = stored.get(name), given.get(name)
            if after is not None and not same(before, after):
                try:
                    after = SECTIONS[section].checked(name, after)
                except Invalid as error:
                    raise Invalid(f"{section} “{name[:100]}”: {error}") from None
            if not same(before, after):
                changes.append(Change(section=section, name=name, before=before, after=after))
    return changes


def warnings_of(changes: list[Change]) -> list[str]:
    """For the order rules, and for the policies as they would stand together."""
    changed = {each["name"]: each["after"] for each in changes if each["section"] == POLICIES}
    then = [each for each in (SECTIONS[POLICIES].read_all() | changed).values() if each]
    samples, said = {each["workflow"]: Samples(each["workflow"]) for each in then}, []
    for policy in filter(None, changed.values()):
        others = [e for e in then if e is not policy and e["workflow"] == policy["workflow"]]
        found = findings(policy, others, samples[policy["workflow"]])
        said += [f"{policy['name']}: {each.message}" for each in found]
    for rules in (each["after"] or {} for each in changes if each["section"] == ORDER_RULES):
        said += [each.message for each in order_advice.findings(rehearse(rules))]
    return said


def _by_name(section: str, listed: Any) -> dict[str, Any]:
    if section == ORDER_RULES:
        return {} if listed is None else {ORDER_RULES: listed}
    are_named = isinstance(listed, list) and all(
        isinstance(e, dict) and isinstance(e.get("name"), str) for e in listed
    )
    if not are_named or len(found := {each["name"]: each for each in listed}) < len(listed):
        raise Invalid(
            _("“%(section)s” must be a list of objects, each with a name of its own.")
            % {"section": section}
        )
    return found
