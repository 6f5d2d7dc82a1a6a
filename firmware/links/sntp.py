"""Asks a time server, and checks its reply as section 5 of RFC 4330 says.

MicroPython's ntptime reads only the timestamp, so a server's request to slow down sets it to 2036.
"""

import os
import socket
import struct

_REQUEST = 0x23  # version 4, from a client
_SERVER, _UNSYNCHRONISED = 4, 3
_SECONDS_1900_TO_1970 = 2208988800
_TIMEOUT_SECONDS = 2
_MOST_ERROR_SECONDS = 16


def ask(host: str, port: int = 123) -> int | None:
    """Return UTC seconds from a time server, or None without a reply that can be trusted."""
    token = os.urandom(8)  # in place of our time: the reply must repeat it
    try:
        address = socket.getaddrinfo(host, port, socket.AF_INET, socket.SOCK_DGRAM)[0][-1]
        line = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            line.settimeout(_TIMEOUT_SECONDS)
            line.connect(address)  # so that no other host is heard
            line.send(bytes((_REQUEST,)) + bytes(39) + token)
            return read_reply(line.recv(48), token)
        finally:
            line.close()
    except OSError:
        return None


def read_reply(reply: bytes, token: bytes) -> int | None:
    """Return the UTC seconds in a reply, or None unless it is sound and repeats the token."""
    if len(reply) < 48 or reply[24:32] != token:
        return None
    flags, stratum, delay, dispersion = struct.unpack_from(">BB2xiI", reply)
    seconds, fraction = struct.unpack_from(">II", reply, 40)
    if (
        flags >> 6 == _UNSYNCHRONISED
        or not flags >> 3 & 7
        or flags & 7 != _SERVER
        or not 0 < stratum < 16  # 0 is a "kiss-o'-death", such as a rate limit
        or not (seconds or fraction)
        or max(abs(delay), dispersion) >> 16 >= _MOST_ERROR_SECONDS
    ):
        return None
    if not seconds >> 31:  # the count wraps in 2036
        seconds += 2**32
    return int(seconds + (fraction >> 31) - _SECONDS_1900_TO_1970)
