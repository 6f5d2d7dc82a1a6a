"""Where a broker's certificate comes from: the user's files, or the fleet's own authority."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coordinator.fleet.brokers.authority import Authority


@dataclass(frozen=True)
class Certificate:
    """Two PEM files of the user's."""

    certificate: Path
    key: Path

    def pem(self) -> tuple[bytes, bytes]:
        """The certificate and its key, as the files are now."""
        return self.certificate.read_bytes(), self.key.read_bytes()


@dataclass(frozen=True)
class OwnCertificate:
    """For a broker that is reached as any of `hosts`."""

    authority: Authority
    hosts: Sequence[str]

    def pem(self) -> tuple[bytes, bytes]:
        """A new certificate, and its key."""
        certificate, key = self.authority.issue(self.hosts)
        return certificate.encode(), key.encode()
