"""Sums up what the code does with an answer, as the JSON that `Pause.expects` holds."""

from collections.abc import Iterable, Mapping
from typing import Any

from workflows.graphs.answers.expectation import Expectation, Field, Way
from workflows.graphs.answers.trial import Trial
from workflows.graphs.answers.uses import Path, Use, Uses
from workflows.graphs.lint.scopes import UNKNOWN
from workflows.lib.values import placed, same

# Stands for words of the reviewer's own, which equal no literal.
OTHER_TEXT = "\N{HORIZONTAL ELLIPSIS}"
TYPE_NAMES = {bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}
MOST_VALUES = 50


def sum_up(uses: Uses, shown: Mapping[str, str]) -> Expectation | None:
    """`shown` has the key of the payload for the source of each of its values."""
    if all(use.how == "refused" for use in uses.found):
        return None
    takes = [name for name, each in [("text", OTHER_TEXT), ("boolean", True)] if _takes(uses, each)]
    key, values = _deciding(uses, takes)
    outcomes: list[list[bool | None]] = []

    def way(value: Any) -> Way:
        trial = Trial(uses, placed(key, value) if values else UNKNOWN)
        if (found := trial.outcomes()) not in outcomes:
            outcomes.append(found)
        reached = trial.reached()
        fields = _fields(reached, key)
        for each in fields:
            each["default_from"] = shown.get(uses.defaults.get(tuple(each["path"]), ""))
        is_data = bool(_hows(reached, key) & {"kept", "looked_up"})
        is_only_a_way = True in found and None not in found and not is_data

        def goes_alike(text: str) -> bool:
            return isinstance(value, str) and Trial(uses, placed(key, text)).outcomes() == found

        longer = {"within": f"{OTHER_TEXT} {value}", "start": f"{value} {OTHER_TEXT}"}
        places = [name for name, text in longer.items() if goes_alike(text)]
        return Way(
            value=value,
            fields=fields,
            group=outcomes.index(found),
            is_only_a_way=is_only_a_way,
            any_case=goes_alike(str(value).swapcase()) and not goes_alike(OTHER_TEXT),
            also_at=places[0] if places and not goes_alike(OTHER_TEXT) else "",
        )

    for_other = Trial(uses, placed(key, OTHER_TEXT)).reached()
    others = [("text", OTHER_TEXT), ("true", True), ("false", False)]
    for_literals = [use for each in values for use in Trial(uses, placed(key, each)).reached()]
    return Expectation(
        key=list(key),
        values=[way(each) for each in values[:MOST_VALUES]],
        other=way(OTHER_TEXT),
        keeps_other="kept" in _hows(for_other, key),
        other_is_content=any(
            use[:2] == ("kept", key) and use not in for_literals for use in for_other
        ),
        is_tested="truth" in _hows(uses.found, key),
        is_worded="worded" in _hows(uses.found, ()),
        refuses=[name for name, each in others if Trial(uses, placed(key, each)).is_refused()],
        takes=takes,
        type=_type(uses.found, ()),
    )


def _takes(uses: Uses, answer: Any) -> bool:
    return not Trial(uses, answer).crashes()


def _deciding(uses: Uses, takes: list[str]) -> tuple[Path, list[Any]]:
    """The place in the answer that decides what the code does, and the values that it knows."""
    paths = list(dict.fromkeys(use.path for use in uses.found if use.how in ("equals", "truth")))
    known = {path: values for path in paths if (values := _values(uses, path))}
    # A flag such as "cancelled" decides only if nothing says more plainly what the answer is.
    is_side = {p: each == [True, False] and not _is_verdict(p) for p, each in known.items() if p}
    keyed = min(is_side, key=is_side.__getitem__, default=None)
    # Code that takes both a word and an object gets the object only if that can say more.
    says_more = keyed and _fields(uses.found, keyed)
    key = () if () in known and takes and not says_more else keyed or ()
    return key, known.get(key, [])


def _values(uses: Uses, path: Path) -> list[Any]:
    literals = _distinct(use.value for use in uses.found if use[:2] == ("equals", path))
    working = [each for each in literals if _takes(uses, placed(path, each))]
    if literals or "truth" not in (hows := _hows(uses.found, path)):
        return working
    # A value that is tested and also used may be any text, unless its name or default says so.
    has_parts = any(use.path[: len(path)] == path and use.path != path for use in uses.found)
    is_flag = _type(uses.found, path) == "boolean" or (
        not has_parts and hows <= {"truth", "read", "refused"}
    )
    return [True, False] if is_flag and _takes(uses, placed(path, True)) else []


def _fields(reached: list[Use], key: Path) -> list[Field]:
    paths = list(dict.fromkeys(use.path for use in reached if use.how == "read"))
    ends = [
        p for p in paths if p != key[: len(p)] and not any(p == q[: len(p)] != q for q in paths)
    ]
    return [
        Field(
            path=list(path),
            type=_type(reached, path),
            required=any(use[:2] == ("read", path) and use.value is UNKNOWN for use in reached),
            options=_distinct(use.value for use in reached if use[:2] == ("equals", path)),
            default_from=None,
        )
        for path in ends
    ]


def _type(found: list[Use], path: Path) -> str:
    hows = _hows(found, path)
    if needed := [name for name in ("number", "text", "object", "list") if name in hows]:
        return needed[0]
    given = [use.value for use in found if use.path == path and use.how in ("read", "equals")]
    for value in (each for each in given if each is not None and each is not UNKNOWN):
        return TYPE_NAMES.get(type(value), "text")
    is_verdict = _is_verdict(path) and "truth" in hows
    return "boolean" if is_verdict or hows - {"read", "refused"} == {"truth"} else ""


def _is_verdict(path: Path) -> bool:
    name = str(path[-1]).lower() if path else ""
    return name.startswith(("approved", "confirmed", "accepted", "is_"))


def _hows(found: list[Use], path: Path) -> set[str]:
    return {use.how for use in found if use.path == path}


def _distinct(values: Iterable[Any]) -> list[Any]:
    kept: list[Any] = []
    for value in values:
        if not any(same(value, each) for each in kept):
            kept.append(value)
    return kept
