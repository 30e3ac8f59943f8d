"""Conversations, as transcripts."""

from typing import Any

from django import template
from django.template import Context

from approvals.models import Approval
from approvals.secrecy import messages_for
from approvals.transcripts import read_turns

register = template.Library()


@register.inclusion_tag("workflows/transcript.html")
def transcript(messages: list[Any]) -> dict[str, Any]:
    earlier, turns = read_turns(messages)
    return {"earlier": earlier, "turns": turns}


@register.simple_tag(takes_context=True)
def messages_of(context: Context, approval: Approval) -> list[Any]:
    return messages_for(context["user"], approval)
