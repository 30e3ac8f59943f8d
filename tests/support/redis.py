import socket
import tempfile
from pathlib import Path

from tests.support.processes import Port, Service, find_program


class Redis(Service):
    """A private Redis that saves nothing, so each start is empty.

    Pub/sub ignores database numbers, so installations that must not hear each other
    need a server each.
    """

    def __init__(self, *options):
        program = find_program(
            ["redis-server", "valkey-server"],
            "Install Redis: `apt install redis-server` or `brew install redis`.",
        )
        port = Port()
        command = [program, "--bind", "127.0.0.1", "--port", port.number, "--save", ""]
        command += options
        super().__init__(command, Path(tempfile.mkdtemp(prefix="hitl-redis-")), port)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def ready(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(16).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False
