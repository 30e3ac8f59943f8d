from django.core.asgi import get_asgi_application

from approvals.asgi import with_live_updates

pages = get_asgi_application()


async def own_application(scope, receive, send):
    if scope["type"] != "websocket":
        return await pages(scope, receive, send)
    await receive()
    await send({"type": "websocket.accept"})
    await send({"type": "websocket.send", "text": "The company's own socket"})
    return await receive()


application = with_live_updates(own_application)
