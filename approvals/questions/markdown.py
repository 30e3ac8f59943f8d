"""Takes a title and a summary from a text that may be Markdown."""

import re
import textwrap

RULE = re.compile(r"[-=*_#~─━═\s]*")
HEADING = re.compile(r"^ {0,3}#{1,6} +", re.MULTILINE)
# Only at the edges of words, so that "2**10 or 3**4" keeps its meaning.
EMPHASIS = re.compile(r"(?<![A-Za-z0-9*])(\*\*|`)(?=\S)(.+?)(?<=\S)\1(?![A-Za-z0-9*])")
# In lower case, as "- **Amount**: 5" is a fact and no option.
MENU = re.compile(r"^\s*(?:[-*]|\d+\.) +(\*\*|`)([a-z][a-z0-9_-]*)\1", re.MULTILINE)
LONGEST_TITLE = 200


def headline(text: str) -> tuple[str, str]:
    """The first line without its marks, and the rest. With no such line, the whole text twice."""
    lines = text.split("\n", 20)
    for number, line in enumerate(lines[:20]):
        if RULE.fullmatch(line):
            continue
        if len(line) > LONGEST_TITLE or "```" in line or not any(map(str.isalnum, line)):
            break
        rest = lines[number + 1 :]
        # A line of dashes below a title only underlines it.
        while rest and RULE.fullmatch(rest[0]):
            del rest[0]
        return without_marks(line.strip()), textwrap.dedent("\n".join(rest))
    return text, text


def menu_in(text: str) -> list[str]:
    """The words of a list such as "- **recount**: go again"."""
    found = list(dict.fromkeys(word for _mark, word in MENU.findall(text[:10_000])))
    return found if len(found) > 1 else []


def without_marks(text: str) -> str:
    """The start of a text, without the marks of headings and emphasis."""
    return EMPHASIS.sub(r"\2", HEADING.sub("", text[:1000]))
