"""An office assistant. Deleting and mailing wait for approval, and so does what it reads."""

import unicodedata
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolCall
from langchain_core.tools import tool

from approvals.agents import ReviewResults, ToolGuard
from hitl_site.examples import scratch
from hitl_site.examples.models import MOST_STEPS, chat_model
from workflows.keys import idempotency_key

PROMPT = """You look after a folder of files, and can send email. Say what you will do, then call
the tool. A person reviews your calls and may change them. Report only what the tools say was done.
Answer in the user's language."""


@tool
def list_files() -> str:
    """List the files in the folder."""
    return ", ".join(sorted(file.name for file in scratch.folder().iterdir())) or "No files."


@tool
def read_file(path: str) -> str:
    """Read a file in the folder."""
    return scratch.file(path).read_text("utf-8", errors="replace")


@tool
def delete_file(path: str) -> str:
    """Delete a file in the folder, for good."""
    scratch.file(path).unlink()
    return f"Deleted {path}."


@tool
def send_email(to: str, subject: str, body: str) -> str:
    """Send a plain-text email to one address."""
    # A repeat after a crash has the same id, by which a mailbox can drop it.
    headers = {"Message-ID": f"<{idempotency_key()}@hitl-desk.invalid>"}
    EmailMessage(subject, body, to=[to], headers=headers).send()
    if ".console." in settings.EMAIL_BACKEND:
        return f"Printed “{subject}” for {to} on the server's console, as no mail server is set."
    return f"Sent “{subject}” to {to}."


def check(call: ToolCall) -> str | None:
    args = call["args"]
    if call["name"] in (read_file.name, delete_file.name):
        scratch.file(args.get("path"))
    if call["name"] == send_email.name:
        if not is_one_line(args.get("subject")):
            return "The subject must be one line of at most 200 characters."
        if not is_address(args.get("to")):
            return "The recipient must be one email address."
    return None


def is_one_line(text: Any) -> bool:
    if not isinstance(text, str) or not 0 < len(text) <= 200:
        return False
    return not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, text))


def is_address(text: Any) -> bool:
    try:
        validate_email(text if is_one_line(text) else "")
    except ValidationError:
        return False
    return True


def graph() -> Any:
    return create_agent(
        chat_model(),
        [list_files, read_file, delete_file, send_email],
        system_prompt=PROMPT,
        middleware=[
            HumanInTheLoopMiddleware(
                {"delete_file": True, "send_email": True},
                description_prefix="This cannot be undone.",
            ),
            ReviewResults([read_file]),
            ToolGuard(check),
        ],
    ).with_config(recursion_limit=MOST_STEPS)
