"""What a token may do when it is limited to starting and reading.

What is not listed here is refused, so a new route is closed to such a token until it is added.
"""

import re

from django.http import HttpRequest

STARTS = (
    r"/api/v1/runs",
    r"/api/v1/runs/[^/]+/input",
    r"/langgraph/threads",
    # These can also resume a thread. That is a decision, which `Caller.is_limited` rules out.
    r"/langgraph(/threads/[^/]+)?/runs(/wait|/stream)?",
)
READS_BY_POST = (
    r"/langgraph/(assistants|threads|runs/crons|store/items)/(search|count)",
    r"/langgraph/threads/[^/]+/(history|state/checkpoint)",
    r"/langgraph/store/namespaces",
)
POSTS = re.compile("|".join([*STARTS, *READS_BY_POST]))


def starts_or_reads(request: HttpRequest) -> bool:
    if request.method == "POST":
        return bool(POSTS.fullmatch(request.path_info))
    return request.method in ("GET", "HEAD")
