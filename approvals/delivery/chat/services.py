"""What each service's incoming webhook takes, and how it says that it refused a message."""

import base64
import hmac
import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import httpx

from approvals.delivery import http
from approvals.delivery.chat.message import Line, as_text
from approvals.delivery.models import Channel
from workflows.db import clock

Service = Channel.Service
# An address, and the JSON to post to it.
Post = tuple[str, dict[str, Any]]


def _slack(channel: Channel, lines: list[Line]) -> Post:
    return channel.url, {"text": as_text(lines), "mrkdwn": False, "unfurl_links": False}


def _teams(channel: Channel, lines: list[Line]) -> Post:
    """A `TextRun`, unlike a `TextBlock`, is not read as Markdown."""
    runs = [
        {"type": "TextRun", "text": line.text}
        | ({"selectAction": {"type": "Action.OpenUrl", "url": line.link}} if line.link else {})
        for line in lines
    ]
    blocks = [{"type": "RichTextBlock", "inlines": [run]} for run in runs]
    card = {"type": "AdaptiveCard", "version": "1.4", "body": blocks}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return channel.url, {"type": "message", "attachments": [attachment]}


def _feishu(channel: Channel, lines: list[Line]) -> Post:
    now = str(int(clock.now().timestamp()))
    signed = {"timestamp": now, "sign": _signature(f"{now}\n{channel.secret}", "")}
    body = {"msg_type": "text", "content": {"text": as_text(lines)}}
    return channel.url, body | signed if channel.secret else body


def _dingtalk(channel: Channel, lines: list[Line]) -> Post:
    url, body = _wecom(channel, lines)
    now = str(int(clock.now().timestamp() * 1000))
    signed = {"timestamp": now, "sign": _signature(channel.secret, f"{now}\n{channel.secret}")}
    return str(httpx.URL(url).copy_merge_params(signed)) if channel.secret else url, body


def _wecom(channel: Channel, lines: list[Line]) -> Post:
    return channel.url, {"msgtype": "text", "text": {"content": as_text(lines)}}


POSTS: dict[str, Callable[[Channel, list[Line]], Post]] = {
    Service.SLACK: _slack,
    Service.TEAMS: _teams,
    Service.FEISHU: _feishu,
    Service.DINGTALK: _dingtalk,
    Service.WECOM: _wecom,
}


async def send(channel: Channel, lines: list[Line]) -> http.Result:
    def request() -> http.Request:
        url, body = POSTS[channel.service](channel, lines)
        return url, json.dumps(body, ensure_ascii=False), {}

    result = await http.post(channel, request)
    if not result.error and _holds_an_error(result.text):
        result = replace(result, error="The service refused the message.")
    return replace(result, error=result.error and f"{result.error} {result.text}".strip())


def _holds_an_error(reply: str) -> bool:
    """Feishu, DingTalk and WeCom refuse with status 200, and a code other than 0 in the reply."""
    return bool(re.search(r'"(errcode|code)"\s*:\s*(?!0\b)[^\s]', reply))


def _signature(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()
