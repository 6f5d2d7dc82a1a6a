"""The fleet's own certificate authority. Boards trust it, so a new certificate needs no visit."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from coordinator.fleet.store import Store

_AUTHORITY_DAYS = 30 * 366
_BROKER_DAYS = 397
_SINCE = datetime(2000, 1, 1, tzinfo=UTC)  # a board that reaches no time server starts then
_PEM = serialization.Encoding.PEM


class Authority:
    """Signs certificates for the fleet's broker.

    Its key is derived from the fleet's secret, so any backup of the fleet holds it.
    """

    def __init__(self, store: Store) -> None:
        number = int.from_bytes(store.derived("authority")) >> 1  # below the curve's order
        self._key = ec.derive_private_key(number + 1, ec.SECP256R1())
        self._name = _named(f"Leafcast fleet {store.id}")

    def certificate(self) -> str:
        """Returns the authority's self-signed certificate in PEM, for boards to trust."""
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        draft = (
            self._draft(self._name, self._key, _AUTHORITY_DAYS)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(usage, critical=True)  # to sign certificates and their revocations
        )
        return draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM).decode()

    def issue(self, hosts: Iterable[str]) -> tuple[str, str]:
        """Returns a new certificate for a broker at these hosts, and its private key, in PEM."""
        key = ec.generate_private_key(ec.SECP256R1())
        names: list[x509.GeneralName] = []
        for host in dict.fromkeys(hosts):
            names.append(
                x509.DNSName(host.encode("idna").decode())
            )  # older boards match only these
            with suppress(ValueError):
                names.append(x509.IPAddress(ipaddress.ip_address(host)))
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = (
            self._draft(_named("Leafcast broker"), key, _BROKER_DAYS)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(signer, critical=False)
        )
        private = key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM).decode(), private.decode()

    def _draft(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, days: int
    ) -> x509.CertificateBuilder:
        until, public = datetime.now(UTC) + timedelta(days=days), key.public_key()
        draft = x509.CertificateBuilder(self._name, subject, public, x509.random_serial_number())
        return (
            draft.not_valid_before(_SINCE)
            .not_valid_after(until)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
