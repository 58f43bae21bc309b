import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from kombu.exceptions import OperationalError

from support_agent.celery import create_app


@pytest.fixture
def self_signed_context(tmp_path):
    key = Ed25519PrivateKey.generate()
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    private_key_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (tmp_path / "server.pem").write_bytes(private_key_pem + builder.sign(key, None).public_bytes(Encoding.PEM))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    return context


def test_broker_password_is_not_sent_to_a_server_with_an_untrusted_certificate(settings, self_signed_context):
    def receive_first_bytes():
        with listener, self_signed_context.wrap_socket(listener.accept()[0], server_side=True) as client:
            return client.recv(1000)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as executor:
        listener.settimeout(10)
        settings.REDIS_URL = f"rediss://:password@127.0.0.1:{listener.getsockname()[1]}"
        received = executor.submit(receive_first_bytes)
        with pytest.raises(OperationalError), create_app().connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)

    with pytest.raises((ssl.SSLError, ConnectionError)):
        received.result()
