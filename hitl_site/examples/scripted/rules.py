"""The scripted model's next turn, for each bundled agent. It spots keywords, and no more."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from hitl_site.examples.scripted.conversation import Conversation

Calls = list[tuple[str, dict[str, Any]]]
Turn = tuple[str, Calls]

FLAGS = re.IGNORECASE | re.ASCII
ORDER = re.compile(r"\bORD[_-]?(\d+)", FLAGS)
NUMBER = r"(-?\d[\d,]{0,15}(?:\.\d+)?)(?![\d,]*\s*(?:%|days?|weeks?|天|周))"
AMOUNT = re.compile(rf"(?:refund|only|at most|make it|退款?|改[为成]|最多|[¥￥])\s*{NUMBER}", FLAGS)
ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*", FLAGS)
FILE = re.compile(r"[\w./~-]{1,200}\.[a-z]{2,4}\b", FLAGS)
VERB = re.compile(
    r"(\b(?:delete|remove)\b|删)|\b(?:read|open|show|summari[sz]e)\b|读|看|打开", FLAGS
)
CITY = re.compile(
    r"\b(?:Beijing|Shanghai|Shenzhen|London|San Francisco)\b|北京|上海|深圳|伦敦|旧金山"
    r"|(?<=\bin )(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?)",
    FLAGS,
)


def answer(talk: Conversation, tools: Collection[str]) -> Turn:
    for tool, rule in {"do_refund": refund, "send_email": assist, "get_weather": forecast}.items():
        if tool in tools:
            return rule(talk)
    return "I am a scripted model, and know only the bundled agents. Set HITL_MODEL.", []


def refund(talk: Conversation) -> Turn:
    if not talk.outcomes:
        # A follow-up such as "refund 50 more" is about the order that was named last.
        follow_up = talk.mentions("refund|note|退|备注")
        texts = reversed(talk.requests) if follow_up else [talk.request]
        if not (numbers := next(filter(None, map(ORDER.findall, texts)), None)):
            ask = "Which order is it about? Try “Order ORD_888 never arrived”."
            return talk.say(ask, "请问是哪个订单？例如：“订单 ORD_888 一直没收到”。"), []
        tool = "read_courier_note" if talk.mentions(r"\bnotes?\b|备注") else "look_up_order"
        calls: Calls = [(tool, {"order_id": f"ORD_{each}"}) for each in dict.fromkeys(numbers)]
        return talk.say("Let me look that up.", "我先查一下。"), calls
    proposals, wanted = {}, _amount(talk.request)
    for outcome in talk.latest:
        order_id = outcome.args["order_id"]
        if outcome.tool == "look_up_order" and (total := re.search(r"total (\S+)", outcome.text)):
            proposals[order_id] = wanted or total[1]
        other = _amount(outcome.feedback or "")
        if other and Decimal(other) != Decimal(outcome.args["amount"]):
            proposals[order_id] = other
    if not proposals:
        return talk.report(talk.of("do_refund") or talk.latest), []
    listed = ", ".join(f"{amount} CNY ({order_id})" for order_id, amount in proposals.items())
    text = talk.say(
        f"I am sorry for the trouble. I propose a refund of {listed}. A person checks every "
        "refund before any money moves, so I am sending this one for approval.",
        f"很抱歉给您添麻烦了。我建议退款 {listed}。每笔退款都要先经人工审核，我现在提交审批。",
    )
    details = {"currency": "CNY", "reason": talk.request[:200]}
    calls = [("do_refund", {"order_id": o, "amount": a, **details}) for o, a in proposals.items()]
    return f"{talk.report(talk.latest)}\n\n{text}", calls


def _amount(text: str) -> str | None:
    found = AMOUNT.search(text)
    return found[1].replace(",", "") if found else None


def assist(talk: Conversation) -> Turn:
    reads, changes = _file_calls(ADDRESS.sub(" ", talk.request))
    if reads and not talk.outcomes:
        return talk.say("I will read that first.", "我先读取文件。"), reads
    # An email carries what was read, as the reviewer let it through.
    body = "\n\n".join(outcome.text for outcome in talk.of("read_file")) or talk.request
    subject = talk.say("A message from the assistant", "来自助理的邮件")
    for address in dict.fromkeys(ADDRESS.findall(talk.request)):
        changes.append(("send_email", {"to": address, "subject": subject, "body": body}))
    stopped = any(outcome.failed for outcome in talk.outcomes)
    if changes and not stopped and not talk.of("delete_file", "send_email"):
        text = "This cannot be undone, so I am asking a person to approve it before I go ahead."
        return talk.say(text, "这个操作无法撤销，我先提交人工审批，通过后再执行。"), changes
    if talk.outcomes:
        return talk.report(talk.outcomes), []
    if talk.mentions(r"\b(list|files)\b|文件|列出"):
        return talk.say("Here is what the folder holds.", "我看看有哪些文件。"), [
            ("list_files", {})
        ]
    offer = "Try “List the files”, “Delete old_report.txt” or “Read notes.txt and mail it to "
    chinese = (
        "可以试试：“列出文件”、“删除 old_report.txt”或“读取 notes.txt 并发给 team@example.com”。"
    )
    return talk.say(f"{offer}team@example.com”.", chinese), []


def _file_calls(request: str) -> tuple[Calls, Calls]:
    """The files to read and those to delete. Each goes with the last verb before it."""
    verbs = list(VERB.finditer(request))
    tools: dict[tuple[str, str], None] = {}
    for name in FILE.finditer(request):
        verb = next((each for each in reversed(verbs) if each.end() <= name.start()), None)
        verb = verb or next(iter(verbs), None)
        tools["delete_file" if verb and verb[1] else "read_file", name[0]] = None
    calls: Calls = [(tool, {"path": path}) for tool, path in tools]
    return [c for c in calls if c[0] == "read_file"], [c for c in calls if c[0] == "delete_file"]


def forecast(talk: Conversation) -> Turn:
    if not talk.outcomes:
        cities = CITY.findall(talk.request)
    else:
        tried = {outcome.args.get("city") for outcome in talk.latest}
        named = (city for each in talk.latest for city in CITY.findall(each.feedback or ""))
        cities = [city for city in named if city not in tried]
    if cities := list(dict.fromkeys(cities)):
        text = talk.say(
            f"I will look up the forecast for {', '.join(cities)}.",
            f"我来查询{'、'.join(cities)}的天气。",
        )
        return text, [("get_weather", {"city": city}) for city in cities]
    if talk.outcomes:
        return talk.report(talk.outcomes), []
    hello = "Hello! Ask me about the weather in Beijing, Shanghai or London."
    return talk.say(hello, "你好！可以问我北京、上海或伦敦的天气。"), []
