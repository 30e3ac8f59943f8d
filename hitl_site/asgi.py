"""Pages and the API over HTTP, and live updates over WebSocket."""

import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "hitl_site.settings")

http = get_asgi_application()
# By name, as models can only be imported once the line above has set Django up.
http = import_string("approvals.api.waiting.WaitForRuns")(http)
http = import_string("hitl_site.body_limit.BodyLimit")(http)
websocket = URLRouter(import_string("approvals.live.routing.websocket_urlpatterns"))

application = ProtocolTypeRouter({"http": http, "websocket": websocket})
