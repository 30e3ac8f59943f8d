"""What the process that `forking` copies has imported. None of it may start a thread or a loop."""

import gc
import importlib
import threading

from django.conf import settings

for _library in [
    "babel.numbers",
    "django.contrib.admin",
    "django.core.management",
    "django.db.migrations.executor",
    "django.test",
    "jsonschema",
    "langchain.agents",
    "langgraph.graph",
    "markdown_it",
    "prometheus_client",
    "redis.asyncio",
    "twisted.web.http",
]:
    importlib.import_module(_library)

assert not settings.configured
assert threading.active_count() == 1
gc.freeze()
# Not the product's constant, as no module of the project may be imported here.
gc.set_threshold(10_000)
