"""A webhook receiver on loopback, which checks signatures with the reference library."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks.webhooks import Webhook

from tests.support.waiting import TIMEOUT


class Receiver(ThreadingHTTPServer):
    """`answer(handler)` writes the response."""

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook/private-path"
        self.answer, self.requests, self.released = answer, [], threading.Event()
        self.secret = None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def events(self):
        return [Webhook(self.secret).verify(body, headers) for headers, body in self.requests]

    @property
    def ids(self):
        return [headers["webhook-id"] for headers, _ in self.requests]

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((dict(self.headers), body))
        with contextlib.suppress(ConnectionError):
            self.server.answer(self)

    do_GET = do_POST

    def log_message(self, *args):
        pass


def status(code, body="", **headers):
    def answer(handler):
        handler.send_response(code)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body.encode())

    return answer


def hang(handler):
    handler.server.released.wait(TIMEOUT)
    status(204)(handler)


def drip(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nx-slow: ")
    while not handler.server.released.wait(0.02):
        handler.wfile.write(b"a")


def flood(handler):
    status(200)(handler)
    while not handler.server.released.is_set():
        handler.wfile.write(b"a\x00" * 4096)
