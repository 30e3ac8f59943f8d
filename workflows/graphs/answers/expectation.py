"""The JSON that `Pause.expects` holds for a question."""

from typing import Any, TypedDict


class Field(TypedDict):
    path: list[str | int]
    # "text", "number", "boolean", "list" or "object". Empty if the code does not show it.
    type: str
    # Whether the code would raise without it.
    required: bool
    options: list[Any]
    # The key of the payload that holds what the code uses in its absence.
    default_from: str | None


class Way(TypedDict):
    """A value that the code tells from others, and what more it reads when it gets that value."""

    value: Any
    fields: list[Field]
    # Values with the same number take the same way through every test.
    group: int
    # Whether only that way matters, so that any value of its group would do the same.
    is_only_a_way: bool
    # Whether the code would also take it in capitals.
    any_case: bool
    # "start" or "within" if the code would also find it there in a longer text. Otherwise empty.
    also_at: str


class Expectation(TypedDict):
    # Where in the answer the code looks for `values`. Empty for the answer as a whole.
    key: list[str | int]
    values: list[Way]
    # For any other text at `key`.
    other: Way
    # Whether such a text is used as data, as feedback is.
    keeps_other: bool
    # Whether it is used in a way that no literal is, as an edited draft would be.
    other_is_content: bool
    # Whether what is at `key` is tested as in `if answer:`.
    is_tested: bool
    # Whether the answer goes into a text, or a field for text, where True would make no sense.
    is_worded: bool
    # Which of "text", "true" and "false" the code refuses at `key`, unless they are among `values`.
    refuses: list[str]
    # Which of "text" and "boolean" can be the whole answer without making the code raise.
    takes: list[str]
    # What the whole answer is used as, in the words of `Field.type`.
    type: str
