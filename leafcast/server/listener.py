"""The socket, and the thread that answers on it."""

import errno
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from coordinator.errors import InputError
from coordinator.progress import log

MOST_CONNECTIONS = 200
_STOP_SECONDS = 1
_REMEDIES = {
    errno.EADDRINUSE: "another program has that port; give --port another",
    errno.EADDRNOTAVAIL: "this computer has no such address; give --listen one that it has",
    errno.EACCES: "that port needs privileges; give --port one above 1023",
}


class Listener:
    """The web server's socket. An address beyond loopback is refused without a token.

    It is bound at once, so that a wrong address is refused before anything else starts.
    """

    def __init__(self, address: str, port: int, has_token: bool) -> None:
        try:
            host = ip_address("127.0.0.1" if address == "localhost" else address.strip("[]"))
        except ValueError:
            raise InputError(
                f"--listen '{address[:60]}' is no IP address; give one such as 127.0.0.1 or ::1"
            ) from None
        self.is_loopback = host.is_loopback
        if not (self.is_loopback or has_token):
            raise InputError(
                f"{host} can be reached from other computers, so it needs a token; set "
                "serve.token in fleet.toml, as from `openssl rand -hex 16`"
            )
        self.url = f"http://[{host}]:{port}" if host.version == 6 else f"http://{host}:{port}"
        try:
            family, *_, place = socket.getaddrinfo(str(host), port, flags=socket.AI_NUMERICHOST)[0]
            is_both = host.version == 6 and host.is_unspecified and socket.has_dualstack_ipv6()
            self._socket = socket.create_server(place, family=family, dualstack_ipv6=is_both)
        except OSError as error:
            number = error.errno or 0
            cause = _REMEDIES.get(number) or (os.strerror(number) if number > 0 else error.strerror)
            raise InputError(f"cannot listen on {self.url}: {cause}") from None
        # Connections inherit it. Without it, a small answer waits 40 ms behind its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        """Closes the socket, which frees the port."""
        self._socket.close()

    @contextmanager
    def answering(self, app: ASGIApp) -> Iterator[Callable[[], None]]:
        """Serves the app from a thread, for the length of a `with` block.

        Once requests are answered, it yields a function that raises OSError if the server has
        stopped.
        """
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[self._socket.dup()]], name="web", daemon=True)

        def check() -> None:
            if not thread.is_alive():
                raise OSError("the web server has stopped; start `leafcast serve` again")

        thread.start()
        try:
            while not server.started:
                thread.join(0.02)
                check()
            if not self.is_loopback:
                log.warning("HTTP carries the token in the clear; use a VPN, or a proxy with TLS")
            yield check
        finally:
            server.should_exit = True
            thread.join(_STOP_SECONDS)  # no slow client holds the end up
