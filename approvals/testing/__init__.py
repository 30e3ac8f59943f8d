"""Drives a workflow from a test, through the real worker and the real checks on a decision.

It needs no server and no Django settings, and keeps its runs in a temporary database.
"""

from typing import Any, Self

from approvals.testing.sandbox import call
from approvals.testing.snapshots import Question, Snapshot
from workflows.errors import Refused
from workflows.lib.values import as_sent

__all__ = ["Question", "Refused", "Run", "start"]


def start(workflow: Any, input: Any = None, *, context: Any = None, config: Any = None) -> "Run":
    """Start a graph, or a workflow named in langgraph.json, and return when it pauses or ends.

    `input` is sent as JSON, as the API takes it. Raises `Refused` if the workflow would not
    accept it.
    """
    __tracebackhide__ = True
    given = map(as_sent, ({} if input is None else input, context, config))
    return Run(call("start", workflow, *given))


class Run:
    """Each method works until the run is at rest again, and returns the run."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._now = snapshot

    def __repr__(self) -> str:
        now = self._now
        lines = [f"Run of {now.workflow.name}: {now.status}", now.traceback or now.error]
        lines += [f"  {q.node} asks {q.title!r}: {', '.join(q.actions)}" for q in now.questions]
        return f"<{chr(10).join(filter(None, lines))}>"

    @property
    def status(self) -> str:
        """`waiting`, `done`, `failed`, `blocked` or `cancelled`."""
        return self._now.status

    @property
    def state(self) -> Any:
        """The graph's values as JSON, so a Decimal or a date is text."""
        return self._now.state

    @property
    def error(self) -> str | None:
        return self._now.error or None

    @property
    def questions(self) -> list[Question]:
        return list(self._now.questions)

    @property
    def question(self) -> Question:
        """The one pending question. With none or several, the test fails."""
        __tracebackhide__ = True
        return self._pick(None)

    def decide(
        self,
        action: str,
        value: Any = ...,
        *,
        question: Question | str | None = None,
        by: str = "reviewer",
        comment: str = "",
    ) -> Self:
        """Answer `question`: one of `questions`, or its node or title. Raises `Refused`."""
        __tracebackhide__ = True
        chosen = question if isinstance(question, Question) else self._pick(question)
        return self._do("decide", chosen, action, as_sent(value), by, comment)

    def send(self, message: str) -> Self:
        """Give a finished chat the user's next message."""
        __tracebackhide__ = True
        return self._do("send", message)

    def retry(self) -> Self:
        """Go on with a failed or blocked run, which keeps the answers that it was given."""
        __tracebackhide__ = True
        return self._do("retry")

    def _do(self, name: str, *args: Any) -> Self:
        __tracebackhide__ = True
        self._now = call(name, self._now, *args)
        return self

    def _pick(self, name: str | None) -> Question:
        __tracebackhide__ = True
        found = [each for each in self.questions if name in (None, each.node, each.title)]
        if len(found) != 1:
            which = f" with the node or title {name!r}" if name else ""
            advice = " Choose one with decide(..., question=)." if found else ""
            raise AssertionError(
                f"Expected one pending question{which}, and found {len(found)}.{advice}\n{self!r}"
            )
        return found[0]
