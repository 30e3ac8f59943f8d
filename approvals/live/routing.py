from django.urls import path, re_path

from approvals.live.consumer import NoSuchSocket, PageConsumer

websocket_urlpatterns = [
    path("live", PageConsumer.as_asgi()),
    re_path("", NoSuchSocket.as_asgi()),
]
