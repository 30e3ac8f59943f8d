"""Every setting that this app reads, with its default, and the groups that give roles."""

import re

from workflows.conf import Setting, count, is_number, seconds

REVIEWERS = "Reviewers"
REQUESTERS = "Requesters"
AUDITORS = "Auditors"
POLICY_MANAGERS = "Policy managers"
GROUPS = (REVIEWERS, REQUESTERS, AUDITORS, POLICY_MANAGERS)
# The name of the desk-wide switch, and of the workflow by which it makes a change wait.
SEPARATION = "separation_of_duties"
CHANGE_WORKFLOW = "hitl_change"
# The workflow that asks about an order which has already passed.
SECOND_LOOK_WORKFLOW = "hitl_second_look"

MOST_UNDO_SECONDS = 3600
CENTURY = 36_500

URL = Setting(
    "HITL_URL",
    "",
    "an address such as https://shop.example.com",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"(https?://[^\s?#@]+)?", value)),
)
UNDO_SECONDS: Setting[float] = Setting(
    "HITL_UNDO_SECONDS",
    5,
    f"a number from 0 to {MOST_UNDO_SECONDS}",
    lambda value: is_number(value) and 0 <= value <= MOST_UNDO_SECONDS,
)
ORDER_SETTLE_SECONDS: Setting[float] = Setting(
    "HITL_ORDER_SETTLE_SECONDS",
    1,
    "a number from 0 to 60",
    lambda value: is_number(value) and 0 <= value <= 60,
)
# In each server process. A page beyond them polls.
SOCKETS_PER_ACCOUNT: Setting[int] = count("HITL_SOCKETS_PER_ACCOUNT", 100)
CLAIM_SECONDS: Setting[float] = seconds("HITL_CLAIM_SECONDS", 900)
EMAIL_DIGEST_SECONDS: Setting[float] = seconds("HITL_EMAIL_DIGEST_SECONDS", 180)
CHAT_DIGEST_SECONDS: Setting[float] = seconds("HITL_CHAT_DIGEST_SECONDS", 60)
# Only for the desk's own mail, and only where Django's EMAIL_TIMEOUT is unset.
EMAIL_TIMEOUT_SECONDS: Setting[float] = seconds("HITL_EMAIL_TIMEOUT_SECONDS", 20)
WEBHOOK_TIMEOUT_SECONDS: Setting[float] = seconds("HITL_WEBHOOK_TIMEOUT_SECONDS", 15)
# Ended runs are erased this many days after their end. With 0, they are kept.
RETENTION_DAYS: Setting[float] = Setting(
    "HITL_RETENTION_DAYS",
    0,
    f"0, or a number of days from 1 to {CENTURY}",
    lambda value: is_number(value) and (value == 0 or 1 <= value <= CENTURY),
)
