"""Streams what the rules say, as a provider would: word by word, then the calls and the usage."""

import json
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from hitl_site.examples.scripted.conversation import Conversation
from hitl_site.examples.scripted.rules import answer

NAME = "scripted"
SECONDS_PER_WORD = 0.04
# An answer that quotes a long text must not hold a worker for minutes.
MOST_PAUSES = 150
# Its tokens: a word, or a Chinese character, with the space after it.
WORD = re.compile(r"(?:[一-鿿]|[^\s一-鿿]+)\s*")


class ScriptedModel(BaseChatModel):
    tool_names: tuple[str, ...] = ()

    @property
    def _llm_type(self) -> str:
        return NAME

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        return self.model_copy(update={"tool_names": tuple(tool.name for tool in tools)})

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return generate_from_stream(self._chunks(messages))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        for count, chunk in enumerate(self._chunks(messages)):
            time.sleep(SECONDS_PER_WORD if count < MOST_PAUSES else 0)
            yield chunk

    def _chunks(self, messages: list[BaseMessage]) -> Iterator[ChatGenerationChunk]:
        text, calls = answer(Conversation(messages), self.tool_names)
        for word in WORD.findall(text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        read = sum(len(WORD.findall(message.text)) for message in messages)
        written = len(WORD.findall(text)) + sum(1 + len(args) for _, args in calls)
        last = AIMessageChunk(
            content="",
            tool_call_chunks=[
                tool_call_chunk(name=name, args=json.dumps(args), id=uuid4().hex[:12], index=index)
                for index, (name, args) in enumerate(calls)
            ],
            usage_metadata=UsageMetadata(
                input_tokens=read, output_tokens=written, total_tokens=read + written
            ),
            response_metadata={"model_name": NAME},
            chunk_position="last",
        )
        yield ChatGenerationChunk(message=last)
