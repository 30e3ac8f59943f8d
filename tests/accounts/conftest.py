import re

import pytest

from tests.support import eventually


@pytest.fixture
def mailed_link(settings, mailoutbox):
    """Takes the one message that has been mailed, and gives its recipient and its link's path."""
    settings.HITL_URL = "http://127.0.0.1:8123"

    def take():
        eventually(lambda: mailoutbox)
        (letter,), mailoutbox[:] = mailoutbox, []
        return letter.to[0], re.search(r"^http://127.0.0.1:8123(/\S+)$", letter.body, re.M)[1]

    return take
