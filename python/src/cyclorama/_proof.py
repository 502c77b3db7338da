"""Checking that a listener's certificate is from the cluster's own authority, which Zenoh does not.

It is the twin of crates/cluster/src/link/proof.rs, which explains how.
"""

import contextlib
import ssl

KEY = "proof"
PROTOCOL = "cyclorama-proof"


class Verifier:
    """It serves for one answer. Raises `ssl.SSLError` or `ValueError` if `authority` holds no certificate."""

    challenge: bytes

    def __init__(self, authority: str, host: str) -> None:
        # Unlike the default context, this one loads none of the system's authorities.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        first, end, _ = authority.partition("-----END CERTIFICATE-----")
        context.load_verify_locations(cadata=first + end)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.hostname_checks_common_name = False
        context.set_alpn_protocols([PROTOCOL])
        # A curve that the listener has, since it cannot ask for another in one round trip.
        context.set_ecdh_curve("prime256v1")
        self._incoming = ssl.MemoryBIO()
        outgoing = ssl.MemoryBIO()
        self._handshake = context.wrap_bio(self._incoming, outgoing, server_hostname=host)
        with contextlib.suppress(ssl.SSLWantReadError):
            self._handshake.do_handshake()
        self.challenge = outgoing.read()

    def accepts(self, answer: bytes) -> bool:
        self._incoming.write(answer)
        try:
            self._handshake.do_handshake()
        except ssl.SSLError:
            return False
        return self._handshake.selected_alpn_protocol() == PROTOCOL
