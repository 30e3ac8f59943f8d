"""What the scripted model knows: the user's last request, and what became of its calls since."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from workflows.langgraph_internals import is_from_reviewer

EDIT_NOTICE = re.compile(r"\ANote: a human reviewer replaced.*?\n\nTool response:\n", re.DOTALL)
REVIEWERS_WORDS = re.compile(
    r"(?:User rejected the tool call for `\w+` with (?:reason: (.*)|id .*)"
    r"|Not run\. The reviewer's feedback: (.*))",
    re.DOTALL,
)
IN_CHINESE = {
    r"Refunded (\S+ \w+) on (\S+)\.": r"已为订单 \2 退款 \1。",
    r"Deleted (.+)\.": r"已删除 \1。",
    r"Sent (“.*”) to (\S+)\.": r"已将\1发送给 \2。",
}


@dataclass(frozen=True)
class Outcome:
    tool: str
    args: dict[str, Any]
    message: ToolMessage

    @property
    def text(self) -> str:
        return EDIT_NOTICE.sub("", self.message.text).strip()

    @property
    def failed(self) -> bool:
        return self.message.status == "error"

    @property
    def feedback(self) -> str | None:
        """The reviewer's reason, which may be empty. None unless a reviewer stopped the call."""
        found = REVIEWERS_WORDS.fullmatch(self.text) if self.failed else None
        return (found[1] or found[2] or "") if found else None


class Conversation:
    def __init__(self, messages: Sequence[BaseMessage]) -> None:
        self.requests = [message.text for message in messages if message.type == "human"]
        self.request = self.requests[-1] if self.requests else ""
        # Since the request, and of the last turn alone.
        self.outcomes: list[Outcome] = []
        self.latest: list[Outcome] = []
        calls = {}
        for message in messages:
            if message.type == "human":
                self.outcomes, self.latest = [], []
            elif isinstance(message, AIMessage):
                calls, self.latest = {call["id"]: call for call in message.tool_calls}, []
            elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
                self.latest.append(Outcome(call["name"], call["args"], message))
                self.outcomes.append(self.latest[-1])

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.request, re.IGNORECASE | re.ASCII))

    def of(self, *tools: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.tool in tools]

    def say(self, english: str, chinese: str) -> str:
        return chinese if self.mentions("[一-鿿]") else english

    def report(self, outcomes: Sequence[Outcome]) -> str:
        """Made from the results alone, never from what the model asked for."""
        return "\n\n".join(map(self._report, outcomes))

    def _report(self, outcome: Outcome) -> str:
        tool, text = outcome.tool, outcome.text
        if (reason := outcome.feedback) is not None:
            stopped = self.say(
                f"A reviewer declined {tool}, so it did not run.",
                f"审核人未批准 {tool}，没有执行。",
            )
            return stopped + (self.say(" Their reason: ", "理由：") + reason if reason else "")
        if is_from_reviewer(outcome.message.additional_kwargs):
            return self.say(
                f"{tool} did not run. A reviewer supplied its result: {text}",
                f"{tool} 没有执行，审核人给出了结果：{text}",
            )
        edited = bool(EDIT_NOTICE.match(outcome.message.text))
        prefix = self.say("A reviewer changed my call. ", "审核人修改了我的调用。") * edited
        if outcome.failed:
            return prefix + self.say(f"{tool} did not run. {text}", f"{tool} 没有执行。{text}")
        if tool.startswith("read_"):
            return self.say(f"This is what I was given to read: {text}", f"我读到的内容：{text}")
        for pattern, chinese in IN_CHINESE.items():
            if found := re.fullmatch(pattern, text):
                return prefix + self.say(text, found.expand(chinese))
        return prefix + text
