"""A model that plays back given turns, for real agents."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

HELLO = {"messages": [{"role": "user", "content": "Please help."}]}


def calls(*named, text="I will use a tool."):
    """A turn that calls each `(name, args)`."""
    return text, named


class Playback(BaseChatModel):
    """Turn N answers a conversation that has N of its messages. After the last, it says "Done."."""

    turns: list
    seen: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "playback"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.seen.append(messages)
        turn = sum(message.type == "ai" for message in messages)
        text, named = self.turns[turn] if turn < len(self.turns) else ("Done.", [])
        made = [{"name": n, "args": a, "id": f"call-{turn}-{i}"} for i, (n, a) in enumerate(named)]
        usage = {"input_tokens": 10, "output_tokens": 3, "total_tokens": 13}
        message = AIMessage(text, tool_calls=made, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def results(self):
        """The tool results that it was last shown."""
        return [message.content for message in self.seen[-1] if message.type == "tool"]
