"""Pages and the API over HTTP, and live updates over WebSocket."""

import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hitl_site.settings")

django.setup(set_prefix=False)
# By name, as models can only be imported once the line above has set Django up.
http = import_string("hitl_site.server.handler.Handler")()
http = import_string("approvals.api.long_poll.WaitForRuns")(http)
http = import_string("hitl_site.server.body_limit.BodyLimit")(http)
websocket = URLRouter(import_string("approvals.live.routing.websocket_urlpatterns"))

application = ProtocolTypeRouter({"http": http, "websocket": websocket})
