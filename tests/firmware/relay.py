"""A slow wire between nodes and a broker on loopback, which breaks in mid-message."""

import random
import select
import socket
import socketserver
import threading
import time
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port, broker_port):
        super().__init__(("127.0.0.1", port), _Wire)
        self.port, self.broker_port = port, broker_port
        self.faults = True
        self.random = random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Wire(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", relay.broker_port)) as broker,
        ):
            while True:
                source = select.select([self.request, broker], [], [])[0][0]
                sink, data = broker if source is self.request else self.request, source.recv(65536)
                if relay.faults:
                    time.sleep(0.01)
                    if relay.random.random() < 0.04:
                        return sink.sendall(data[: len(data) // 2])
                if not data:
                    return None
                sink.sendall(data)
