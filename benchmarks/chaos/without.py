"""Takes a safeguard out of this process, to show that the judge notices."""

from typing import Any
from uuid import UUID

from langgraph.types import Command

from workflows.checkpoints.codec import decode
from workflows.db import threads as db_threads
from workflows.engine import leases
from workflows.engine.attempt import Attempt
from workflows.models import Pause

VARIABLE = "CHAOS_WITHOUT"


def switch_off(safeguard: str | None) -> None:
    if safeguard:
        {"probe": _no_probe, "fence": _no_fence}[safeguard]()


def _no_probe() -> None:
    """After a crash, send the answers again instead of finding out what the graph asks."""
    call = Attempt._call

    async def send_again(self: Attempt, graph: Any, input: Any, hooks: Any) -> None:
        if input is None:
            given = Pause.objects.filter(run=self.lease.run, is_breakpoint=False)
            pauses: list[Any] = await db_threads.acall(list, given.exclude(answer=None))
            if resume := {each.resume_id: decode(bytes(each.answer)) for each in pauses}:
                input = Command(resume=resume)
        await call(self, graph, input, hooks)

    Attempt._call = send_again  # type: ignore[method-assign]


def _no_fence() -> None:
    """Every lease has the same token and none is taken back, so every check of one passes."""
    vars(leases)["uuid4"] = lambda: UUID(int=1)
    del leases.NO_LEASE["lease_token"]
