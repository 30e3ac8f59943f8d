r"""Matches a schema's patterns, which are JavaScript's (ECMA-262, with the flag `u`).

Python reads the same signs differently: its \d takes full-width digits, and its $ lets a line break
follow. So each such sign is spelled out, and `regex`, which can be stopped, does the matching.
Syntax that only Python has, such as (?i) or \Z, keeps its meaning, as Pydantic's schemas hold it.
"""

import re
from functools import lru_cache
from typing import Any

import regex

SECONDS = 1

WORD = "[A-Za-z0-9_]"
LINE_END = r"\n\r\u2028\u2029"
SPACE = rf"\t\v\f\ufeff\p{{Zs}}{LINE_END}"
ANYTHING = r"[\x00-\U0010ffff]"
SETS = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": WORD,
    r"\W": "[^A-Za-z0-9_]",
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
}
OUTSIDE_BRACKETS = {
    r"\b": f"(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))",
    r"\B": f"(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))",
    "[]": "(?:(?!))",
    "[^]": ANYTHING,
}

ESCAPE = (
    r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\[upPN]\{[^}]*\}|\\u\w{4}|\\U\w{8}|\\x\w\w"
    r"|\\c[A-Za-z]|\\k<\w+>|\\\d{1,3}|\\."
)
MEMBER = rf"{ESCAPE}|\[:\^?[a-z]+:\]|[^\]]"
# In Python's [^]], the first ] is a member. JavaScript would refuse the second, so that is safe.
BRACKETS = rf"\[\^?+(?:\](?=(?:\\.|[^\[\]\\])*\]))?(?:{MEMBER})*+\]"
FLAGS = re.compile(r"\(\?([a-z]*)(?:-([a-z]+))?[:)]")
TOKEN = re.compile(rf"{ESCAPE}|{BRACKETS}|{FLAGS.pattern}|\(\?#[^)]*\)|.", re.DOTALL)
COMMENT = re.compile(r"#.*")
RANGE = re.compile(rf"({MEMBER}|\])(?:-({MEMBER}))?", re.DOTALL)


def matches(pattern: str, text: str) -> bool:
    """Raises `TimeoutError` if it takes too long, and `regex.error` if the pattern is broken."""
    return compiled(pattern).search(text, timeout=SECONDS) is not None


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    # Version 1 allows brackets within brackets. Its "full" case-folding would let ß match SS.
    return regex.compile("(?V1)(?-f)" + _translate(pattern))


def _translate(pattern: str) -> str:
    parts, place = [], 0
    flags: list[set[str]] = [set()]  # Those in force in each open group.
    while found := (
        ("x" in flags[-1] and COMMENT.match(pattern, place)) or TOKEN.match(pattern, place)
    ):
        token, place = found[0], found.end()
        if change := FLAGS.fullmatch(token):
            around = flags.pop() if token.endswith(")") else flags[-1]
            flags.append((around | set(change[1])) - set(change[2] or ""))
        elif token == "(":
            flags.append(flags[-1])
        elif token == ")" and len(flags) > 1:
            flags.pop()
        parts.append(_token(token, flags[-1]))
    return "".join(parts)


def _token(token: str, flags: set[str]) -> str:
    if token == ".":
        return ANYTHING if "s" in flags else f"[^{LINE_END}]"
    if token == "^" and "m" in flags:
        return f"(?<![^{LINE_END}])"
    if token == "$":
        return f"(?![^{LINE_END}])" if "m" in flags else r"\Z"
    if token in OUTSIDE_BRACKETS:
        return OUTSIDE_BRACKETS[token]
    if token == "[":
        raise regex.error("missing ]")
    if token.startswith("["):
        start = "[^" if token.startswith("[^") else "["
        return start + RANGE.sub(_range, token[len(start) : -1]) + "]"
    if reference := re.fullmatch(r"\\k<(\w+)>|\\([1-9]\d?)", token):
        # A reference to a group that took no part matches the empty text.
        group = reference[1] or reference[2]
        return rf"(?({group})\g<{group}>)"
    return _escape(token)


def _range(found: re.Match[str]) -> str:
    ends = [_member(each) for each in found.groups() if each]
    # Next to a set, as in [\w-.], a hyphen stands for itself.
    has_set = any(each.startswith(("[", r"\p", r"\P")) for each in ends)
    return (r"\-" if has_set else "-").join(ends)


def _member(member: str) -> str:
    return re.escape(member) if len(member) == 1 else _escape(member)


def _escape(token: str) -> str:
    if re.fullmatch(r"\\c[A-Za-z]", token):
        return rf"\x{ord(token[2]) % 32:02x}"
    if point := re.fullmatch(r"\\u\{([0-9a-fA-F]+)\}", token):
        return rf"\U{int(point[1], 16):08x}"
    if re.fullmatch(r"(\\u[0-9a-fA-F]{4}){2}", token):
        character = bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
        return rf"\U{ord(character):08x}"
    return SETS.get(token, token)
