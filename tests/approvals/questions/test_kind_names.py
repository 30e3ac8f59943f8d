"""Code outside `approvals/questions` goes by a kind's flags, and never by its name."""

import re
from pathlib import Path

import pytest

from approvals.questions import KINDS

ROOT = Path(__file__).parents[3]
# "text" also names a type of value and a block of a message.
NAME = "|".join(KINDS.keys() - {"text"})
BRANCH = re.compile(rf"""kind\w*\)? *(==?|!=|(not )?in) *[(\[{{]?["']({NAME})["']""")


def test_no_code_or_template_branches_on_a_kinds_name():
    files = [
        file
        for folder in ("approvals", "hitl_site", "workflows", "templates")
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".html", ".js") and "questions" not in file.parts
    ]
    assert len(files) > 400
    assert [str(file) for file in files if BRANCH.search(file.read_text())] == []


@pytest.mark.parametrize(
    "line", ['if item.kind == "choice":', "{% if a.kind != 'open' %}", 'filter(kind__in=["fork"])']
)
def test_the_search_finds_such_a_branch(line):
    assert BRANCH.search(line)
