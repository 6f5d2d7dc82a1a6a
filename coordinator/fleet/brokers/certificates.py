"""Where a broker's certificate comes from: the user's files, or the fleet's own authority."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coordinator.fleet.brokers.authority import Authority


@dataclass(frozen=True)
class Certificate:
    """A broker's certificate and private key, as two PEM files that the user supplies."""

    certificate: Path
    key: Path

    def pem(self) -> tuple[bytes, bytes]:
        """Reads the files anew, and returns the certificate and its key."""
        return self.certificate.read_bytes(), self.key.read_bytes()


@dataclass(frozen=True)
class OwnCertificate:
    """A certificate from the fleet's own authority, for a broker at any of `hosts`."""

    authority: Authority
    hosts: Sequence[str]

    def pem(self) -> tuple[bytes, bytes]:
        """Issues a new certificate, and returns it with its key."""
        certificate, key = self.authority.issue(self.hosts)
        return certificate.encode(), key.encode()
