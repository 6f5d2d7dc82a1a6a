"""The node's check of a time server's reply, on MicroPython, by the list in RFC 4330."""

import socket
import struct
import threading

import pytest

from tests import interpreters

UTC = 1_800_000_000


def reply(request, flags=0x24, stratum=2, utc=UTC, dispersion=0, token=None):
    sent = (utc + 2_208_988_800) % 2**32 if utc else 0
    head = struct.pack(">BBxxII4s8x", flags, stratum, 0, dispersion << 16, b"RATE")
    return head + (token or request[40:48]) + struct.pack(">8xII", sent, 0)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, UTC),
        ({"utc": 2_200_000_000}, 2_200_000_000),
        ({"stratum": 0}, None),
        ({"stratum": 0, "flags": 0xE4, "utc": 0}, None),
        ({"stratum": 16}, None),
        ({"flags": 0xE4}, None),
        ({"flags": 0x23}, None),
        ({"utc": 0}, None),
        ({"dispersion": 20}, None),
        ({"token": b"another!"}, None),
    ],
    ids=str,
)
def test_only_a_sound_reply_gives_the_time(tmp_path, fields, expected):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))

        def serve():
            request, sender = server.recvfrom(100)
            server.sendto(reply(request, **fields), sender)

        threading.Thread(target=serve, daemon=True).start()
        port = server.getsockname()[1]
        code = f"from firmware.links import sntp; print(sntp.ask('127.0.0.1', {port}))"
        said = interpreters.finished(
            [interpreters.micropython(), "-c", code], interpreters.lay_out(tmp_path, {})
        )
    assert said.strip() == str(expected)
