import pytest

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
