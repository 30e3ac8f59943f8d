"""Plain copies of a run and its questions, which a test can read from any thread or event loop."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from workflows.graphs.workflow import Workflow


@dataclass(frozen=True)
class Question:
    kind: str
    title: str
    node: str
    payload: Any
    actions: list[str]
    # Why the graph refused the last answer.
    error: str | None
    id: UUID = field(repr=False)
    version: int = field(repr=False)


@dataclass(frozen=True)
class Snapshot:
    id: UUID
    workflow: Workflow
    status: str
    state: Any
    error: str
    traceback: str
    questions: list[Question]
