"""Mail and webhooks over TLS, to servers on loopback with a certificate of their own."""

import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from approvals.delivery import http
from approvals.delivery.email.sender import send_mail
from approvals.delivery.models import Delivery, Notice
from approvals.delivery.webhooks import sender
from hitl_site.config import email
from tests.driving import later

# aiosmtpd warns of its own use of an old attribute.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


@pytest.fixture
def pem(tmp_path):
    """A file with a key, and a certificate for 127.0.0.1 that it has signed itself."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Loopback")
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = draft.add_extension(address, critical=False).sign(key, hashes.SHA256())
    text, file = serialization.Encoding.PEM, tmp_path / "loopback.pem"
    private = key.private_bytes(
        text, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    file.write_bytes(private + certificate.public_bytes(text))
    return file


@pytest.fixture
def tls(pem):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


@pytest.fixture
def trust(pem, monkeypatch):
    def start_trusting():
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        http._trust.cache_clear()

    yield start_trusting
    http._trust.cache_clear()


def test_a_webhook_goes_only_to_a_trusted_certificate(hook, refund, tls, trust):
    receiver = hook(tls=tls)
    refund()
    sender.drain(receiver.endpoint.pk)
    assert "CERTIFICATE_VERIFY_FAILED" in Delivery.objects.get(status="pending").error
    assert receiver.requests == []
    trust()
    with later(minutes=1):
        sender.drain(receiver.endpoint.pk)
    assert receiver.ids == [Delivery.objects.get(status="sent").webhook_id]


def test_mail_outlasts_each_fault_of_starttls_and_sign_in(
    person, refund, smtp, tls, trust, settings, monkeypatch, caplog
):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"desk", b"p@ss/word"), handled=False)

    def attempt(account, minutes):
        monkeypatch.setenv("HITL_EMAIL_URL", f"smtp+tls://{account}127.0.0.1:{smtp.port.number}")
        server = email.server()
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = server.user, server.password
        with later(minutes=minutes):
            send_mail()
        return Notice.objects.values_list("error", flat=True).get()

    right, settings.EMAIL_USE_TLS = "desk:p%40ss%2Fword@", True
    person("reviewer", "Reviewers")
    refund()
    assert "STARTTLS extension not supported" in attempt(right, 10)
    smtp.stop()
    smtp.start(tls_context=tls, require_starttls=True, authenticator=check, auth_required=True)
    assert "CERTIFICATE_VERIFY_FAILED" in attempt(right, 20)
    trust()
    assert "530" in attempt("", 30)
    assert "535" in attempt("desk:mistyped@", 40)
    assert (smtp.messages, caplog.text.count("Check the mail settings")) == ([], 4)
    assert (attempt(right, 50), len(smtp.messages)) == ("", 1)
    assert "mistyped" not in caplog.text
