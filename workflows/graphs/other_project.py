"""Notices a graph that needs a Django project of its own, which `hitl` cannot give it."""

import contextlib
import re
from collections.abc import Iterator
from unittest import mock

import django

from workflows import conf

ADVICE = (
    "This graph seems to use another Django project, but a process holds only one, and under "
    "`hitl` that is the desk's, with the desk's database. Add the desk's apps to your project "
    "instead, and run `manage.py hitl_worker`. The manual's docs/embedding.md shows how."
)
# What Django says to code that expects other apps or settings.
SIGNS = re.compile(
    "isn't in an application in INSTALLED_APPS|No installed app with label"
    "|Settings already configured|'Settings' object has no attribute"
)


def with_advice(error: str, *, set_up: bool = False) -> str:
    is_likely = conf.PROJECT.value and (set_up or SIGNS.search(error))
    return f"{error} {ADVICE}" if is_likely else error


@contextlib.contextmanager
def watching_set_up() -> Iterator[mock.Mock]:
    """The result is `called` if the code inside has called `django.setup()`."""
    with mock.patch.object(django, "setup", wraps=django.setup) as set_up:
        yield set_up
