"""Writes figures as a Markdown table and as a chart."""

import math
import os
import platform
from html import escape
from pathlib import Path

from benchmarks.speed.bench import Figure

HEADER = "| measure | ours | against | ratio | target | met |\n" + "| --- " * 6 + "|"
LINE, LEFT, WIDTH, DOUBLING = 20, 560, 900, 44


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    named = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{os.cpu_count()} cores of {named[0] if named else platform.machine()}, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def row(figure: Figure) -> str:
    cells = [figure.measure, f"{_short(figure.ours)} {figure.unit}", "", "", "", ""]
    if figure.theirs is not None:
        cells[2] = f"{figure.against}: {_short(figure.theirs)}"
    if figure.ratio is not None:
        cells[3] = _ratio(figure.ratio)
    if figure.margin is not None:
        sign, limit = ("≤", figure.at_most) if figure.at_most else ("≥", figure.at_least or 0)
        cells[4:6] = f"{sign} {_ratio(limit)}", "yes" if figure.margin >= 1 else "**no**"
    return f"| {' | '.join(cells)} |"


def chart(figures: list[Figure]) -> str:
    """One bar for each target, from the line at which it is just met."""
    bars = [(each, each.margin) for each in figures if each.margin is not None]
    height, middle = LINE * (len(bars) + 3), LEFT + 2 * DOUBLING
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
        ' font-family="sans-serif" font-size="12" role="img">',
        "<title>How many times better than its target each ratio is</title>",
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="{middle}" y="{LINE}" text-anchor="middle" font-weight="bold">'
        "Times better than the target, on a logarithmic scale</text>",
    ]
    for number, (figure, margin) in enumerate(bars, start=2):
        y, length = LINE * number, DOUBLING * math.log2(max(1 / 4, min(16, margin)))
        label = escape(f"{figure.measure} ({figure.unit}), against {figure.against}")
        parts += [
            f'<text x="{LEFT}" y="{y + 11}" text-anchor="end">{label}</text>',
            f'<rect x="{middle + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}"'
            f' height="14" fill="{"#1a7f5a" if margin >= 1 else "#c2362b"}"/>',
            f'<text x="{middle + max(length, 0) + 6:.0f}" y="{y + 11}">{margin:.2f}</text>',
        ]
    parts.append(f'<path d="M{middle} {LINE * 1.5:g}V{height - LINE / 2:g}" stroke="#444"/>')
    return "\n".join([*parts, "</svg>\n"])


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(value: float) -> str:
    return f"1/{1 / value:.3g}" if 0 < value < 0.15 else f"{value:.3g}"
