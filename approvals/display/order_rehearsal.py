"""Lays out the rehearsal of order rules for its page."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django.utils.translation import gettext as _

from approvals.display import charts
from approvals.display.sentences import RULE_ACTIONS
from approvals.models import Order
from approvals.orders.rehearsal import STOPPED, Changed, Rehearsal, Week

MOST_WEEKS = 106


def laid_out(found: Rehearsal, openable: set[Any]) -> dict[str, Any]:
    if not found.orders:
        return {}
    rules = [
        each
        | {
            "does": RULE_ACTIONS[each["action"]],
            "matches": found.matches[each["name"]],
            "alone": found.alone[each["name"]],
        }
        for each in found.rules.rules
    ]
    changes = [
        (_("Newly held"), found.newly_held),
        (_("Newly blocked"), found.newly_blocked),
        (_("Released"), found.released),
    ]
    return {
        "rules": rules,
        "changes": [_changed(title, each, openable) for title, each in changes if each.count],
        "curve": charts.curve(found.curve, found.rules.limit),
        **_by_week(found),
    }


def _by_week(found: Rehearsal) -> dict[str, Any]:
    """Over a long time, the weeks with no orders are left out to make room."""
    first, last = min(found.weeks), max(found.weeks)
    mondays = [first + timedelta(weeks=n) for n in range((last - first).days // 7 + 1)]
    if has_gaps := len(mondays) > MOST_WEEKS:
        mondays = sorted(found.weeks)[-MOST_WEEKS:]
    weeks = {monday: found.weeks.get(monday, Week()) for monday in mondays}
    stopped = {day: Counter({n: week.verdicts[n] for n in STOPPED}) for day, week in weeks.items()}
    names = {"review": _("Held"), "block": _("Blocked by a rule")}
    table = [
        (
            day,
            [
                week.verdicts.total(),
                *(week.verdicts[n] for n in STOPPED),
                *(week.matches[e["name"]] for e in found.rules.rules),
            ],
        )
        for day, week in sorted(found.weeks.items(), reverse=True)[:MOST_WEEKS]
    ]
    return {
        "weekly": charts.daily(stopped, names),
        "parts": names.items(),
        "weeks": table,
        "has_gaps": has_gaps,
    }


def _changed(title: str, changed: Changed, openable: set[Any]) -> dict[str, Any]:
    return {
        "title": title,
        "count": changed.count,
        "outcomes": [(Order.Outcome(name).label, n) for name, n in changed.outcomes.most_common()],
        "examples": [(o, found, o.run_id in openable) for _amount, o, found in changed.examples],
    }
