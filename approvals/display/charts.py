"""Lays the figures out for SVG. Sizes are percentages, so that charts stretch and text does not."""

import itertools
from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from django.utils.translation import gettext_lazy as _

from approvals.inbox.statistics import OUTCOMES, Figures

OUTCOME_NAMES = dict(
    zip(
        OUTCOMES,
        (_("Approved"), _("Approved with edits"), _("Rejected"), _("Other answers")),
        strict=True,
    )
)
AGE_NAMES = (
    *(_("Under 1 hour"), _("1 to 4 hours"), _("4 to 24 hours")),
    *(_("1 to 3 days"), _("3 to 7 days"), _("Over 7 days")),
)
GRID_LINES = 4
MOST_DATES = 7
COLUMN_SHARE = 0.7


def percent(part: Any, whole: Any) -> str:
    return f"{100 * (part / whole) if whole else 0:.3f}%"


def daily(days: Mapping[date, Counter[str]]) -> dict[str, Any]:
    """Stacked columns, one for each day."""
    step = _grid_step(max(counts.total() for counts in days.values()))
    top, every = step * GRID_LINES, -(-len(days) // MOST_DATES)
    columns = []
    for index, (day, counts) in enumerate(days.items()):
        numbers = [counts[name] for name in OUTCOMES]
        stack = zip(OUTCOMES, numbers, itertools.accumulate(numbers), strict=True)
        columns.append(
            {
                "day": day,
                "numbers": numbers,
                "total": counts.total(),
                "x": percent(index + (1 - COLUMN_SHARE) / 2, len(days)),
                "middle": percent(index + 0.5, len(days)),
                "dated": (len(days) - 1 - index) % every == 0,
                "always_dated": (len(days) - 1 - index) % (2 * every) == 0,
                "parts": [
                    (name, OUTCOME_NAMES[name], n, percent(top - upto, top), percent(n, top))
                    for name, n, upto in stack
                    if n
                ],
            }
        )
    grid = [(value, percent(top - value, top)) for value in range(0, top + 1, step)]
    return {"columns": columns, "width": percent(COLUMN_SHARE, len(days)), "grid": grid}


def ages(counts: list[int]) -> list[tuple[Any, int, str]]:
    bands = zip(AGE_NAMES, counts, strict=True)
    return [(name, count, percent(count, max(counts))) for name, count in bands]


def by_workflow(workflows: Mapping[str, Figures]) -> list[dict[str, Any]]:
    """The busiest first. Waits share one scale."""
    none = timedelta()
    longest = max((figures.p95 or none for figures in workflows.values()), default=none)
    ranked = sorted(workflows.items(), key=lambda w: (-w[1].waiting - w[1].decided, w[0]))
    return [
        {
            "name": name,
            "figures": figures,
            "rate": rate(figures),
            "rate_bar": percent(figures.approved, figures.judged),
            "median_bar": percent(figures.median or none, longest),
            "p95_bar": percent(figures.p95 or none, longest),
        }
        for name, figures in ranked
    ]


def rate(figures: Figures) -> str:
    """The approval rate as text. It reads 0% or 100% only when it is exactly that."""
    if (share := figures.approval_rate) is None:
        return "—"
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.01), 0.99):.0%}"


def _grid_step(highest: int) -> int:
    steps = (each * 10**power for power in itertools.count() for each in (1, 2, 3, 4, 5, 6, 8))
    return next(int(step) for step in steps if step * GRID_LINES >= highest)
