"""Who a request is from. Whatever serves these routes says that with `admit`."""

from collections.abc import Callable

from django.http import HttpRequest

from approvals.threads.callers import Caller


class Request(HttpRequest):
    """For annotations: a request that has been admitted."""

    auth: Caller
    # The caller as they are by now, or None if they have lost access. A stream asks as it goes.
    caller_again: Callable[[], Caller | None]


def admit(request: HttpRequest, caller: Caller, *, again: Callable[[], Caller | None]) -> None:
    vars(request).update(caller=caller, caller_again=again)


def admitted(request: HttpRequest) -> Caller | None:
    caller: Caller | None = vars(request).get("caller")
    return caller
