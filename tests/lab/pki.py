"""A temporary certificate authority."""

import datetime
import ipaddress
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


class Identity(NamedTuple):
    """A certificate and its private key, in PEM."""

    certificate: str
    key: str


class Authority:
    def __init__(self, parent: Authority | None = None) -> None:
        """With a `parent`, it is an intermediate authority."""
        self.key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "lab-intermediate" if parent else "lab-ca")])
        key_usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        is_authority = x509.BasicConstraints(True, None)
        self.certificate = (parent or self)._sign_certificate(self._name, self.key, is_authority, key_usage)

    def issue(self, name: str, group: str = "lab", *, expired: bool = False) -> Identity:
        """Issue a certificate that is valid for a loopback server, and for the client `name`."""
        key = ec.generate_private_key(ec.SECP256R1())
        subject = [x509.NameAttribute(NameOID.COMMON_NAME, name), x509.NameAttribute(NameOID.ORGANIZATION_NAME, group)]
        addresses = (x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", "0.0.0.0"))
        certificate = self._sign_certificate(
            x509.Name(subject),
            key,
            x509.BasicConstraints(False, None),
            x509.SubjectAlternativeName([x509.DNSName("localhost"), *addresses]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]),
            expired=expired,
        )
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return Identity(certificate, pem.decode())

    def _sign_certificate(
        self,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        *extensions: x509.ExtensionType,
        expired: bool = False,
    ) -> str:
        now, week = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=7)
        expiry = now - week / 2 if expired else now + week
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - week, expiry
        )
        # Python 3.13 and later verify strictly, and require both key identifiers.
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
