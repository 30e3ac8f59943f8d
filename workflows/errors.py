"""The exceptions by which a service refuses. Pages, the API and commands show their messages."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One fault in a value. `path` leads to the part at fault, and is empty for the whole."""

    path: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        where = ".".join(str(part) for part in self.path)
        return f"{where}: {self.message}" if where else self.message


class Refused(Exception):
    """A request that changed nothing. `status` is its HTTP status."""

    status = 400


class Malformed(Refused):
    """The text is not JSON."""


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class Conflict(Refused):
    status = 409


class TooLarge(Refused):
    status = 413


class TooMany(Refused):
    """The account has reached a limit. The same request may work after `retry_after` seconds."""

    status = 429
    retry_after = 5


class Invalid(Refused):
    status = 422

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        self.problems = [Problem((), problems)] if isinstance(problems, str) else list(problems)
        super().__init__(" ".join(str(problem) for problem in self.problems))
