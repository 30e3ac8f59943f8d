"""Picks the bundled agents' chat model: the one that HITL_MODEL names, or the scripted one."""

import json
import os
from collections import defaultdict
from typing import Any
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult

from hitl_site.config import environment
from hitl_site.examples import is_scripted
from hitl_site.examples.scripted.model import ScriptedModel
from workflows.conf import seconds
from workflows.lib.redaction import redact

# Between two pauses. LangGraph would let a model repeat a refused call thousands of times.
MOST_STEPS = 60
# Behind a base URL, OpenAI's client neither asks for usage nor minds a stream that stops early.
OPENAI_OPTIONS = {"stream_usage": True, "require_finish_signal": True}
# Providers differ in where they say why an answer ended, and in their words for it.
REASON_KEYS = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
CUT_SHORT = {"length", "max_tokens", "content_filter", "insufficient_system_resource"}


def chat_model() -> BaseChatModel:
    if is_scripted():
        return ScriptedModel()
    name = os.environ["HITL_MODEL"].strip()
    timeout = environment.read(seconds("HITL_MODEL_TIMEOUT_SECONDS", 120))
    try:
        model: BaseChatModel = init_chat_model(name, timeout=timeout, callbacks=[WholeAnswers()])
    except Exception as error:
        raise ImproperlyConfigured(redact(f"HITL_MODEL={name} cannot be used. {error}")) from None
    # A provider's keep-alive comments would put off the plain time-out for ever.
    options, known = {**OPENAI_OPTIONS, "stream_chunk_timeout": timeout}, type(model).model_fields
    return model.model_copy(update={key: options[key] for key in options.keys() & known.keys()})


class IncompleteAnswer(Exception):
    pass


class WholeAnswers(BaseCallbackHandler):
    """Fails the step on half an answer. LangChain would read `{"amount": 29` as a whole call."""

    run_inline = raise_error = True

    def __init__(self) -> None:
        self._arguments: dict[UUID, dict[Any, str]] = defaultdict(lambda: defaultdict(str))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **kwargs: Any) -> None:
        message = getattr(kwargs.get("chunk"), "message", None)
        for part in getattr(message, "tool_call_chunks", []):
            call = part["id"] if part["index"] is None else part["index"]
            self._arguments[run_id][call] += part["args"] or ""

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._arguments.pop(run_id, None)
        if "Timeout" in type(error).__name__:
            # The clients' own messages are empty, or name settings that ours overrides.
            advice = "The model's provider timed out. Retry, or raise HITL_MODEL_TIMEOUT_SECONDS."
            raise IncompleteAnswer(advice) from error

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        streamed = self._arguments.pop(run_id, {}).values()
        message: AIMessage = response.generations[0][0].message  # type: ignore[union-attr, assignment]
        for reason in (str(message.response_metadata.get(key)).lower() for key in REASON_KEYS):
            if reason in CUT_SHORT:
                raise IncompleteAnswer(f"The provider cut the model's answer short ({reason}).")
        if message.invalid_tool_calls or not all(map(_is_json, streamed)):
            raise IncompleteAnswer("The model sent a tool call with incomplete arguments.")
        ids = [call["id"] for call in message.tool_calls]
        if not all(ids) or len(set(ids)) < len(ids):
            # Decisions and results find their call by its id.
            raise IncompleteAnswer("The model sent a tool call without an id of its own.")


def _is_json(arguments: str) -> bool:
    try:
        json.loads(arguments or "{}", strict=False)
    except ValueError:
        return False
    return True
