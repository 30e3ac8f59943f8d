"""A project made by `django-admin startproject`, with the wheel and the manual's sample in it."""

import contextlib
import json
import re
import shutil
import textwrap
from pathlib import Path

import httpx

from tests.html_forms import submit
from tests.support import PASSWORD, Desk, Redis
from tests.support.desk import OwnServer
from tests.support.processes import PythonProcess
from tests.support.waiting import TIMEOUT

FOLDER = Path(__file__).parent
ROOT = FOLDER.parents[1]
LIVE_UPDATES = ("mysite/asgi.py", "mysite/settings.py, for live updates")
SQLITE_TESTS = "mysite/settings.py, for tests on SQLite"

# What any project has before it meets the desk: an app, a database and a page to sign in.
OWN_SETTINGS = """
import os, dj_database_url
INSTALLED_APPS += ["shop"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "SHOP_DATABASE" in os.environ:
    DATABASES["default"] = dj_database_url.config("SHOP_DATABASE")
"""
OWN_URLS = """
from django.urls import include
urlpatterns += [path("", include("shop.urls"))]
urlpatterns += [path("accounts/", include("django.contrib.auth.urls"))]
"""
# A process of the project finds our code in the wheel, and cannot find the checkout.
START = """
import runpy, sys
sys.path[:] = [{directory!r}, {wheel!r}, *(each for each in sys.path if each not in ("", {root!r}))]
"""
SET_UP = """
import django, json
django.setup()
from django.contrib.auth import get_user_model
from django.db import transaction
from approvals import services
from approvals.models import Approval
from shop.models import Refund
from tests.support.waiting import eventually
from workflows.models import Run
person = get_user_model().objects.get_by_natural_key
"""
ADD_PEOPLE = """
from django.contrib.auth.models import Group
for name in ("clerk", "reviewer", "auditor", "admin"):
    model, address = get_user_model(), name + "@example.com"
    user = model(**dict.fromkeys([model.USERNAME_FIELD, model.EMAIL_FIELD], address))
    user.is_superuser, user.is_staff = name == "admin", name in ("admin", "auditor")
    user.set_password({password!r})
    user.save()
    user.groups.set(Group.objects.filter(name=name.title() + "s"))
"""


def samples():
    """The manual's code, by the file that the first line of each block names."""
    page = (ROOT / "docs/embedding.md").read_text()
    return dict(re.findall(r"^```python\n# (.*?)\n(.*?)^```", page, re.S | re.M))


class Host(Desk):
    """`settings` is "mysite.settings" for the stock project, or "company.settings"."""

    def __init__(self, postgres, wheel, settings):
        super().__init__(postgres, migrated=False)
        self.wheel = wheel
        # The apps read no variable, so none of a desk's is passed on.
        self.env = {"SHOP_DATABASE": self.env.get("HITL_DATABASE_URL"), "SHOP_URL": self.url}
        self._run(self._module("django", "startproject", "mysite", "."), None, {}, True, TIMEOUT)
        self.env["DJANGO_SETTINGS_MODULE"] = settings
        for name in ("shop", "company"):
            shutil.copytree(FOLDER / name, self.directory / name)
        for package in ("shop", "company", "company/people"):
            self.append(f"{package}/__init__.py", "")
        self.append("mysite/settings.py", OWN_SETTINGS)
        self.append("mysite/urls.py", OWN_URLS)
        for file, code in samples().items():
            if file not in (*LIVE_UPDATES, SQLITE_TESTS):
                self.append(file, code)
        self.append("mysite/settings.py", 'HITL_GRAPHS["async"] = "shop.trials:async_graph"')

    def append(self, file, code):
        with (self.directory / file).open("a") as opened:
            opened.write(f"\n{code}\n")

    def add_live_updates(self, backend="pubsub.RedisPubSubChannelLayer"):
        self.redis = self.redis or self._own(Redis())
        asgi, layers = (samples()[name] for name in LIVE_UPDATES)
        layers = layers.replace("redis://127.0.0.1:6379", self.redis.url)
        self.append("mysite/settings.py", layers.replace("pubsub.RedisPubSubChannelLayer", backend))
        self.append("mysite/asgi.py", asgi)

    def set_up(self, *own_apps):
        self.manage("makemigrations", *own_apps)
        self.manage("migrate")
        self.python(ADD_PEOPLE.format(password=PASSWORD))
        return self

    def manage(self, *args, check=True):
        return self._run(self._module("manage", *args), None, {}, check, TIMEOUT)

    def python(self, code, env=None):
        """Runs `code` in the project, and returns what it left in `result`, through JSON."""
        ending = "print(json.dumps(globals().get('result'), default=str))"
        command = self._code(SET_UP, textwrap.dedent(code), ending)
        return json.loads(self._run(command, None, env, True, TIMEOUT).stdout.splitlines()[-1])

    def worker(self):
        return self._launch(PythonProcess, "manage", "hitl_worker")

    def runserver(self):
        return self._launch(Site, "manage", "runserver", "--noreload", self.port, port=self.port)

    def daphne(self, application):
        return self._launch(Site, "daphne", "-p", self.port, application, port=self.port)

    @contextlib.contextmanager
    def signed_in(self, name):
        with httpx.Client(base_url=self.url, trust_env=False, timeout=TIMEOUT) as client:
            page = client.get("/refunds/new", follow_redirects=True)
            submit(client, page, "Enter", username=f"{name}@example.com", password=PASSWORD)
            yield client

    def _code(self, *parts):
        start = START.format(directory=str(self.directory), wheel=str(self.wheel), root=str(ROOT))
        return ["-c", "\n".join([start, *parts])]

    def _module(self, *args):
        run = f"runpy.run_module({args[0]!r}, run_name='__main__')"
        return self._code(f"sys.argv = {[*map(str, args)]}", run)

    def _launch(self, kind, *args, **options):
        log_file = self.directory / f"{len(self.processes)}.log"
        process = kind(self._module(*args), log_file, **options, **self._options({}))
        self.processes.append(process)
        self._cleanup.callback(process.kill)
        return process.start()


class Site(OwnServer):
    def ready(self):
        try:
            return httpx.get(f"{self.url}/refunds/new", trust_env=False).is_redirect
        except httpx.TransportError:
            return False
