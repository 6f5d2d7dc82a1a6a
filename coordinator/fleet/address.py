"""The address of an MQTT broker."""

import ipaddress
from urllib.parse import urlsplit

from coordinator.errors import InputError

LOCAL_BROKER = "mqtt://127.0.0.1:1883"


def is_loopback(host: str) -> bool:
    """Returns whether a host name or an IP address means this computer."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Address:
    """A broker's URL, checked and split into `host`, `port` and `tls`.

    `is_exposed` is true if messages to it would leave this computer unencrypted.
    """

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            parts, port = urlsplit(""), None
        if parts.username or parts.password:
            raise InputError("put the broker's username and password in fleet.toml, not in its URL")
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname:
            raise InputError("write the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")
        self.tls = parts.scheme == "mqtts"
        self.host = parts.hostname
        self.port = port or (8883 if self.tls else 1883)
        self.is_exposed = not (self.tls or is_loopback(self.host))
