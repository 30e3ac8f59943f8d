"""Spots typed text that means no. A graph that tests `if answer:` would take it for a yes."""

import re
import unicodedata

WORDS = (
    r"no+|nope|nah|n$|not|never|negative|false|0$|do not|don'?t|stop|halt|abort|veto"
    r"|reject(?:ed)?|den(?:y|ied)|declined?|refused?|cancel(?:l?ed)?|disapproved?|disagree"
)
REFUSAL = re.compile(
    rf"^\W*(?:please\s+|i\s+|sorry\W+)?(?:{WORDS})(?![a-z0-9])"
    r"|^\W*[我请請]?(?:不|否|别|別|取消|停止|算了|❌|👎)"
    r"|拒绝|拒絕|驳回|駁回|否决|不同意|不批准|不通过"
)


def reads_as_refusal(value: object) -> bool:
    if not isinstance(value, str):
        return False
    text = unicodedata.normalize("NFKC", value[:2000]).casefold().replace("’", "'")
    visible = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return bool(REFUSAL.search(visible.strip()))
