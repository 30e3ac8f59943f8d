import io
import runpy
import shutil
from pathlib import Path

import pytest
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.utils.encoding import force_str

from tests.pages import press, signed_in, words
from tests.support import MissingProgram

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts/messages.py"))
CATALOGUES = SCRIPT["CATALOGUES"]


def texts(catalogue):
    def first(value):
        return value if isinstance(value, str) else value[0]

    return {
        (force_str(message.context or ""), first(message.id)): first(message.string)
        for message in catalogue
        if message.id
    }


@pytest.mark.parametrize("app", CATALOGUES)
def test_each_catalogue_is_complete_current_and_compiled(require, app):
    with require():
        if not shutil.which("xgettext"):
            raise MissingProgram("Install gettext.")
    wanted = read_po(io.StringIO(SCRIPT["extract"](app)))
    compiled = read_mo(io.BytesIO(CATALOGUES[app].with_suffix(".mo").read_bytes()))
    advice = "Run scripts/messages.py, translate what is new, and run it again."
    assert [message.id for message in wanted if message.id and message.fuzzy] == [], advice
    assert texts(compiled) == texts(wanted), advice


def test_a_message_that_several_apps_have_reads_the_same_in_all():
    seen = {}
    for file in CATALOGUES.values():
        for message, text in texts(read_po(io.StringIO(file.read_text()))).items():
            assert seen.setdefault(message, text) == text


@pytest.mark.parametrize(
    ("accepts", "shown"), [("zh-CN,zh", "全部处理完毕"), ("de,en", "All clear")]
)
def test_the_language_follows_the_browser(reviewer, accepts, shown):
    assert shown in words(signed_in(reviewer).get("/inbox", headers={"Accept-Language": accepts}))


def test_the_switch_is_remembered(reviewer):
    client = signed_in(reviewer)
    press(client, client.get("/inbox"), "简体中文")
    page = client.get("/inbox", headers={"Accept-Language": "en"})
    assert "全部处理完毕" in words(page)
    assert "All clear" in words(press(client, page, "English"))
