"""A loopback server that streams chat completions in OpenAI's wire format."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import TIMEOUT

USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
# Among a reply's events: the connection breaks here. A `threading.Event` holds the stream.
DROP = object()


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def words(text):
    return [delta(role="assistant", content=""), *(delta(content=f"{w} ") for w in text.split())]


def call(name, arguments, index=0, id=None):
    """A tool call, whose arguments come three characters at a time."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    first = {"id": id or f"call_{index}", "type": "function", "function": {"name": name}}
    rest = [{"function": {"arguments": text[at : at + 3]}} for at in range(0, len(text), 3)]
    return [delta(tool_calls=[{"index": index, **part}]) for part in [first, *rest]]


def end(finish_reason):
    return [delta(finish_reason), {"choices": [], "usage": USAGE}, "[DONE]"]


class Provider(ThreadingHTTPServer):
    """Reply N answers a conversation with N turns of the model's. It is a list of events, or the
    status and message of an error."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.replies[sum(m["role"] == "assistant" for m in request["messages"])]
        with contextlib.suppress(ConnectionError):
            if isinstance(reply, threading.Event):
                self.close_connection = True
                reply.wait(TIMEOUT)
            elif isinstance(reply, tuple):
                self.refuse(*reply)
            else:
                self.stream(reply, request.get("stream_options", {}).get("include_usage"))

    def refuse(self, status, message):
        key = self.headers["Authorization"].removeprefix("Bearer ")
        self.begin(status, "application/json")
        self.write(json.dumps({"error": {"message": message.format(key=key)}}))
        self.write("")

    def stream(self, events, with_usage):
        self.begin(200, "text/event-stream")
        for event in events:
            if event is DROP:
                return
            if isinstance(event, threading.Event):
                event.wait(TIMEOUT)
            elif isinstance(event, str):
                self.write(f"data: {event}\n\n")
            elif with_usage or "usage" not in event:
                about = {"id": "chat", "object": "chat.completion.chunk", "model": "loopback"}
                self.write(f"data: {json.dumps(about | event)}\n\n")
        self.write("")

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()

    def write(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def log_message(self, *args):
        pass
