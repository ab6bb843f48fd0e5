"""TLS for a connection that does its own reading and writing, and why a handshake was refused."""

import contextlib
import os
import ssl

from ._access import Access
from ._address import Address
from ._errors import HandshakeFailed
from ._replies import printable

_RECORD_BYTES = 16 << 10
_GIVE_CA = "name the server's authority with WAVESMITH_TLS_CA or Access(tls_ca=)"
_GIVE_CERTIFICATE = (
    "give one with WAVESMITH_CLIENT_CERT and WAVESMITH_CLIENT_KEY, or "
    "Access(client_cert=, client_key=)"
)
_NO_HTTP2 = "it does not offer HTTP/2; a proxy needs `h2` in its ALPN list"
# OpenSSL's X509_V_ERR codes for a chain that leads to no trusted root.
_UNKNOWN_ISSUER = {2, 7, 18, 19, 20, 21}


def make_context(access: Access) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["h2"])
    if access.tls_ca is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(access.tls_ca)
        except OSError as error:
            raise ValueError(
                f"cannot read the certificate authority {os.fspath(access.tls_ca)!r} "
                f"as PEM: {error.strerror}"
            ) from None
    if access.client_cert is not None:
        key = access.client_key or access.client_cert
        try:
            # With no password at all, OpenSSL would ask the terminal for an encrypted key's.
            context.load_cert_chain(access.client_cert, key, password="")
        except OSError as error:
            raise ValueError(
                f"cannot use the client certificate {os.fspath(access.client_cert)!r} with "
                f"an unencrypted PEM key from {os.fspath(key)!r}: {error.strerror}"
            ) from None
    elif access.client_key is not None:
        raise ValueError(f"a client key needs its certificate; {_GIVE_CERTIFICATE}")
    return context


class Tls:
    """One connection's encryption."""

    def __init__(self, context: ssl.SSLContext, address: Address) -> None:
        self._address = address
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._ssl = context.wrap_bio(
            self._incoming, self._outgoing, server_hostname=address.host
        )
        self.is_ready = False
        self.decrypt(b"")

    def encrypt(self, data: bytes) -> bytes:
        """Also gives what the handshake has to send. `data` must be empty until `is_ready`."""
        if data:
            self._ssl.write(data)
        return self._outgoing.read()

    def decrypt(self, data: bytes) -> bytes:
        """Raises `HandshakeFailed` if trying again cannot help, and otherwise `OSError`."""
        self._incoming.write(data)
        plain = bytearray()
        try:
            with contextlib.suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
                if not self.is_ready:
                    self._ssl.do_handshake()
                    if self._ssl.selected_alpn_protocol() != "h2":
                        raise self._failed(_NO_HTTP2)
                    self.is_ready = True
                while record := self._ssl.read(_RECORD_BYTES):
                    plain += record
        except ssl.SSLError as error:
            if reason := self._refusal(error):
                raise self._failed(reason) from None
            raise
        return bytes(plain)

    def _refusal(self, error: ssl.SSLError) -> str | None:
        if isinstance(error, ssl.SSLCertVerificationError):
            if error.verify_code in _UNKNOWN_ISSUER:
                return f"its certificate is from an unknown authority; {_GIVE_CA}"
            return f"its certificate is not valid: {printable(error.verify_message)}"
        reason = error.reason or ""
        alert = reason.partition("ALERT_")[2]
        if alert == "CERTIFICATE_REQUIRED":
            return f"it asks for a client certificate; {_GIVE_CERTIFICATE}"
        if alert == "NO_APPLICATION_PROTOCOL":
            return _NO_HTTP2
        if alert in ("HANDSHAKE_FAILURE", "PROTOCOL_VERSION"):
            return (
                f"it refused the handshake ({alert}); if it needs a client certificate, "
                f"{_GIVE_CERTIFICATE}"
            )
        if alert and alert != "INTERNAL_ERROR":
            return f"it refused the client certificate ({alert}); check WAVESMITH_CLIENT_CERT"
        if not alert and not self.is_ready:
            return f"it does not speak TLS ({reason}); use http:// in the address"
        return None

    def _failed(self, reason: str) -> HandshakeFailed:
        return HandshakeFailed(f"cannot talk to {self._address}: {reason}")
