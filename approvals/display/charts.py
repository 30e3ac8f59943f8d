"""Lays the figures out for SVG. Sizes are percentages, so that charts stretch and text does not."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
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
FEWEST_BARS = 12


def percent(part: Any, whole: Any) -> str:
    return f"{100 * (part / whole) if whole else 0:.3f}%"


def daily(
    days: Mapping[date, Counter[str]], names: Mapping[str, Any] = OUTCOME_NAMES
) -> dict[str, Any]:
    """Stacked columns, one for each date. `names` are the labels of a column's parts."""
    step = _grid_step(max(counts.total() for counts in days.values()))
    top, every = step * GRID_LINES, -(-len(days) // MOST_DATES)
    columns = []
    for index, (day, counts) in enumerate(days.items()):
        numbers = [counts[name] for name in names]
        stack = zip(names, numbers, itertools.accumulate(numbers), strict=True)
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
                    (name, names[name], n, percent(top - upto, top), percent(n, top))
                    for name, n, upto in stack
                    if n
                ],
            }
        )
    grid = [(value, percent(top - value, top)) for value in range(0, top + 1, step)]
    return {"columns": columns, "width": percent(COLUMN_SHARE, len(days)), "grid": grid}


def curve(points: Sequence[tuple[Decimal, int]], marked: Decimal) -> dict[str, Any]:
    """A line through counts at some amounts, which lie on a scale of ratios."""
    step = _grid_step(max(count for _at, count in points))
    top, first = step * GRID_LINES, points[0][0]
    width = math.log(points[-1][0] / first)
    dots = [
        {
            "at": at,
            "count": count,
            "x": percent(math.log(at / first), width),
            "y": percent(top - count, top),
            "is_marked": at == marked,
            "is_labelled": index % 3 == 0,
        }
        for index, (at, count) in enumerate(points)
    ]
    grid = [(value, percent(top - value, top)) for value in range(0, top + 1, step)]
    return {"dots": dots, "lines": list(itertools.pairwise(dots)), "grid": grid}


def bars(amounts: Sequence[Decimal], line: Decimal | None) -> dict[str, Any]:
    """One bar for each amount, and a level line if it lies among them. No bar is too low to see."""
    top, places = max(amounts), max(len(amounts), FEWEST_BARS)
    heights = [max(each, top / 60) for each in amounts]
    return {
        "bars": [
            {
                "x": percent(index + (1 - COLUMN_SHARE) / 2, places),
                "middle": percent(index + 0.5, places),
                "y": percent(top - height, top),
                "height": percent(height, top),
            }
            for index, height in enumerate(heights)
        ],
        "width": percent(COLUMN_SHARE, places),
        "line": percent(top - line, top) if line and line <= top else "",
    }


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
