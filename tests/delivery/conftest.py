import pytest

from approvals.delivery.models import Endpoint
from tests.delivery.receiver import Receiver, status
from tests.delivery.servers import MailServer


@pytest.fixture
def smtp(settings):
    server = MailServer()
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port.number
    settings.HITL_URL = "http://127.0.0.1:8123"
    yield server
    server.stop()
    server.port.release()


@pytest.fixture
def person(make_user):
    def make(name, *groups, **options):
        user = make_user(name, *groups, **options)
        user.email = f"{name}@example.com"
        user.save()
        return user

    return make


@pytest.fixture
def refund(drive):
    def start(amount=100, title="Refund?", **options):
        request = {"title": title, "details": {"amount": amount}, "editable": ["amount"]}
        return drive("ask", request, **options)

    return start


@pytest.fixture
def listen():
    receivers = []

    def start(answer=None, tls=None):
        receivers.append(Receiver(answer or status(204), tls))
        return receivers[-1]

    yield start
    for receiver in receivers:
        receiver.close()


@pytest.fixture
def hook(listen, transactional_db):
    """A receiver, with its `endpoint`."""

    def add(answer=None, tls=None, **fields):
        receiver = listen(answer, tls)
        name = f"receiver {Endpoint.objects.count()}"
        receiver.endpoint = Endpoint.objects.create(name=name, url=receiver.url, **fields)
        receiver.secret = receiver.endpoint.secret
        return receiver

    return add
