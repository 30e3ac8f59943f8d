"""Why the engine stops a run. A reason is stored in English, and translated for each reader."""

from django.utils.translation import gettext_noop

from workflows.lib.phrasebook import Phrasebook

CODE_CHANGED = gettext_noop(
    "The code of “%(node)s” changed while the run was waiting there. Retry to run the new code, "
    "which is given an answer only if it asks the very same question. Or ask again, or cancel."
)
NODE_GONE = gettext_noop(
    "The run stopped at “%(node)s”, which is no longer in the graph. Put it back and retry, "
    "or cancel the run."
)
TOOLS_RACE = gettext_noop(
    "“%(node)s” paused while running several tools at once, so one tool could take the answer "
    "meant for another. Use a ToolNode, or one Send or @task for each tool call."
)
RETRY_AROUND_PAUSE = gettext_noop(
    "“%(node)s” has a RetryPolicy around a subgraph, @task or ask() that pauses. After an error it "
    "would ask again, and then use the old answer. Move the RetryPolicy to the inner node or task "
    "that needs it."
)
BREAKPOINT_UNSAVED = gettext_noop(
    "“%(node)s” has a breakpoint in a subgraph that was compiled with checkpointer=False, so the "
    "run could never go on from there."
)
ANSWER_NOT_TAKEN = gettext_noop(
    "“%(node)s” went on without taking the answer to its question, so the run was stopped "
    "before its next step. Restore what made it ask, and retry. Or choose “ask again” to drop "
    "the answer and run the node as it now is, even if it asks nothing."
)
ASKED_SOMETHING_ELSE = gettext_noop(
    "“%(node)s” asked something else instead of taking its answer. Its questions must come in the "
    "same order each time, and not from a subgraph compiled with checkpointer=False."
)
REFUSAL_CAUGHT = gettext_noop(
    "The graph found an answer invalid, and then caught the error and went on. Do not "
    "catch exceptions around interrupt()."
)
WORKER_DIED = gettext_noop(
    "Its worker died %(count)s times at the same step. The step may be crashing the "
    "process or using up its memory."
)
PAYLOAD_TOO_LARGE = gettext_noop(
    "“%(node)s” asked with a payload of %(size)s bytes, and the limit is 1 MB. "
    "Show a summary, and link to the rest."
)
TIME_LIMIT = gettext_noop(
    "%(nodes)s went past the time limit of %(limit)s seconds for one stretch of work "
    "(HITL_TIME_LIMIT_SECONDS)."
)
UNSTORABLE_STATE = gettext_noop("The state cannot be stored: %(error)s")
UNSTORABLE_PAYLOAD = gettext_noop(
    "“%(node)s” gave a payload that cannot be stored: %(error)s. Use plain data, decimals, dates, "
    "messages, dataclasses or Pydantic models."
)
UNSTORABLE_RESULT = gettext_noop(
    "“%(node)s” gave a result that cannot be stored: %(error)s. Use plain data, decimals, dates, "
    "messages, dataclasses or Pydantic models."
)
TASK_CANCELLED = gettext_noop("A node cancelled the run's own task.")
NOT_SERVED = gettext_noop("%(error)s Retry once it is served again.")
SECRETS_LOCKED = gettext_noop(
    "Its context or config holds a secret that was encrypted with a key which this worker lacks. "
    "Add that key to HITL_ENCRYPTION_KEY, and retry."
)
IMPORT_STOPPED = gettext_noop("Its import was stopped before it began.")
THREAD_DELETED = gettext_noop("Its thread was deleted.")
RAISED = gettext_noop("“%(node)s” raised %(error)s")

REASONS = Phrasebook(
    [
        *(RAISED, CODE_CHANGED, NODE_GONE, TOOLS_RACE, RETRY_AROUND_PAUSE, ANSWER_NOT_TAKEN),
        *(ASKED_SOMETHING_ELSE, REFUSAL_CAUGHT, WORKER_DIED, PAYLOAD_TOO_LARGE, TIME_LIMIT),
        *(BREAKPOINT_UNSAVED, IMPORT_STOPPED, SECRETS_LOCKED, THREAD_DELETED),
        *(UNSTORABLE_STATE, UNSTORABLE_PAYLOAD, UNSTORABLE_RESULT, TASK_CANCELLED, NOT_SERVED),
    ]
)
