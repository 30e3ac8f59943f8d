"""A real mail server on loopback, and ways to move the outbox along."""

import email
import email.policy
import threading
from concurrent.futures import ThreadPoolExecutor

from aiosmtpd.controller import Controller
from django.db import connection

from tests.support.processes import Port
from tests.support.waiting import TIMEOUT


class MailServer:
    """It answers the command `refused` with `refusal`, if set. `options` are aiosmtpd's."""

    def __init__(self):
        self.port, self.messages, self.refusal, self.refused = Port(), [], None, "RCPT"
        self._controller = None

    def start(self, **options):
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port.number,
            server_hostname="localhost",
            ready_timeout=TIMEOUT,
            **options,
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    def take(self):
        taken, self.messages = self.messages, []
        return taken

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.refusal and self.refused == "MAIL":
            return self.refusal
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusal and self.refused == "RCPT":
            return self.refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.refusal and self.refused == "DATA":
            return self.refusal
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content()


def twice_at_once(function):
    barrier = threading.Barrier(2)

    def run():
        barrier.wait(TIMEOUT)
        try:
            function()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        for future in [pool.submit(run), pool.submit(run)]:
            future.result()
