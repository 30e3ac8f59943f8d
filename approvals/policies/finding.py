"""One thing that is wrong or doubtful about a policy or an order rule."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    message: str
    # Where in the document, if it cannot work as written. The form then refuses it.
    fatal_at: tuple[str | int, ...] | None = None
