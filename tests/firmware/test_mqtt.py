"""The node's MQTT client, on MicroPython, against a server that misbehaves."""

import socket
import threading

import pytest

from tests import interpreters

CONNACK, SUBACK = b"\x20\x02\0\0", b"\x90\x03\xff\xff\0"
MARKER = b"\x31\x04\0\x01m1"
HELLO = b"\x31\x08\0\x01thello"


@pytest.mark.parametrize(
    ("answer", "then_close", "expected"),
    [
        (SUBACK + HELLO + MARKER, False, "hello"),
        (SUBACK + b"\x31\x08\0\x01xother" + HELLO + MARKER, False, "hello"),
        (SUBACK + b"\x31\x83\x80\x10\0\x01t" + bytes(2**18) + MARKER, False, None),
        (SUBACK + HELLO[:-2], True, {"error": "the connection was closed"}),
        (SUBACK + HELLO[:-2], False, {"error": "the broker does not answer, or keeps no message"}),
    ],
    ids=["whole", "after another topic", "larger than the heap", "cut", "stalled"],
)
def test_only_a_whole_message_within_the_limit_is_handed_over(
    tmp_path, answer, then_close, expected
):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as node:
                for reply in (CONNACK, answer):
                    node.recv(1000)
                    node.sendall(reply)
                if not then_close:
                    node.recv(1000)

        threading.Thread(target=serve, daemon=True).start()
        script = interpreters.SCRIPTS / "fetch_once.py"
        assert interpreters.on_unix(
            interpreters.lay_out(tmp_path, {}), script, server.getsockname()[1], heap="64k"
        ) == [expected]
