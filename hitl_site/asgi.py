"""Pages and the API over HTTP, and live updates over WebSocket."""

import os

import django
from channels.routing import ProtocolTypeRouter
from django.utils.module_loading import import_string

from approvals.asgi import with_live_updates

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hitl_site.settings")

django.setup(set_prefix=False)
# By name, as models can only be imported once the line above has set Django up.
http = import_string("hitl_site.server.handler.Handler")()
http = import_string("approvals.api.long_poll.WaitForRuns")(http)
http = import_string("hitl_site.server.body_limit.BodyLimit")(http)
websocket = with_live_updates(import_string("approvals.live.consumer.NoSuchSocket").as_asgi())

application = ProtocolTypeRouter({"http": http, "websocket": websocket})
