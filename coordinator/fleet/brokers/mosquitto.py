"""Runs Mosquitto as a child process, on a configuration that Leafcast writes."""

import errno
import getpass
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Self

from coordinator import platforms
from coordinator.errors import InputError
from coordinator.fleet.address import is_loopback
from coordinator.fleet.brokers.certificates import Certificate, OwnCertificate
from coordinator.fleet.brokers.guardian import guarding
from coordinator.fleet.brokers.logins import Login, password_file, rights_file
from coordinator.fleet.programs import Unavailable, program
from coordinator.progress import log

LOOPBACK = "127.0.0.1"
MAX_PACKET_BYTES = 65_536
SAVED = "mosquitto.db"
_START_SECONDS = 15
_RUNNING, _DAMAGED = re.compile(r"version \S+ running"), "Couldn't open database"  # in its log


def free_port() -> int:
    """Returns a port on loopback that nothing listens on just now."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


class Mosquitto:
    """A Mosquitto broker that runs for the length of a `with` block, at `url`.

    With `logins`, only they get in, each to its own topics. Without, anyone does, so `host` must be
    loopback. With `keep_in`, its messages are saved in that folder, and outlast it.
    """

    def __init__(
        self,
        port: int | None = None,
        host: str = LOOPBACK,
        logins: Sequence[Login] | None = None,
        tls: Certificate | OwnCertificate | None = None,
        keep_in: Path | None = None,
    ) -> None:
        if logins is None and not is_loopback(host):
            raise InputError(
                "a broker beyond loopback needs a fleet's passwords; run `leafcast init`"
            )
        self.host, self.port = host, port or free_port()
        self.url = (
            f"{'mqtts' if tls else 'mqtt'}://{f'[{host}]' if ':' in host else host}:{self.port}"
        )
        self._logins, self._tls, self._keep_in = logins, tls, keep_in
        self._said = ""  # by a Mosquitto that did not start

    def __enter__(self) -> Self:
        try:
            self._start()
        except Unavailable:
            if not self._keep_in or _DAMAGED not in self._said:
                raise
            saved = self._keep_in / SAVED
            spare = saved.rename(saved.with_suffix(f".{int(time.time())}.damaged"))
            log.warning(
                f"{saved} is damaged, and kept as {spare.name}; the nodes' logs fill the gap"
            )
            self._start()
        return self

    def _start(self) -> None:
        executable = program("mosquitto", "mosquitto")
        self._claim_port()
        # Every path that it is given is relative to its home, as on Windows it opens only ASCII
        # ones. A fleet's broker runs for months, in which systems clear their temporary folders.
        home = (self._keep_in or Path(tempfile.gettempdir())).resolve()
        prefix = f".leafcast-broker-{self.port}-"
        for left_by_a_power_cut in self._keep_in.glob(prefix + "*") if self._keep_in else ():
            shutil.rmtree(left_by_a_power_cut, ignore_errors=True)
        with ExitStack() as running:
            scratch = tempfile.TemporaryDirectory("", prefix, home, ignore_cleanup_errors=True)
            self._folder = Path(running.enter_context(scratch))
            self._write("mosquitto.conf", self._configuration().encode())
            self._write_logins(self._logins)
            self._write_certificate()
            self._launch(executable, home)
            running.callback(self._shut_down)
            running.enter_context(guarding(self.process.pid, self._folder))
            self._wait_until_running()
            self._running = running.pop_all()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.stop()

    def stop(self) -> None:
        """Stops the broker, which first saves its messages if it has a folder for them."""
        self._running.close()

    def reload(self, logins: Sequence[Login] | None) -> None:
        """Gives the running broker these logins, and a freshly read or issued certificate."""
        self._write_logins(logins)
        try:
            self._write_certificate()
        except OSError as error:
            log.warning(f"{error.filename}: {error.strerror}; the broker keeps its certificate")
        if self.process.poll() is None:
            platforms.host.tell_mosquitto(self.process.pid, "reload")

    def _launch(self, executable: Path, home: Path) -> None:
        command = [str(executable), "-c", f"{self._folder.name}/mosquitto.conf"]
        with (self._folder / "log").open("wb") as output:
            try:
                self.process = subprocess.Popen(
                    command, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
                )
            except OSError as error:
                raise Unavailable(
                    f"{executable} does not run ({error.strerror}); install it again"
                ) from None

    def _shut_down(self) -> None:
        if self.process.poll() is None:
            platforms.host.tell_mosquitto(self.process.pid, "shutdown")
        try:
            self.process.wait(_START_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _configuration(self) -> str:
        folder = self._folder.name
        lines = [
            f"max_packet_size {MAX_PACKET_BYTES}",
            "set_tcp_nodelay true",
            "connection_messages false",
            "log_dest stderr",
            # Its default, but for Windows, where it would not even say that it is running.
            *(f"log_type {kind}" for kind in ("error", "warning", "notice", "information")),
            f"allow_anonymous {str(self._logins is None).lower()}",
        ]
        if platforms.host.is_root():  # else it becomes a user who cannot read these
            lines.append(f"user {getpass.getuser()}")
        if self._logins is not None:
            lines += [f"password_file {folder}/passwords", f"acl_file {folder}/rights"]
        if self._keep_in:
            lines += ["persistence true", "autosave_interval 30"]
        lines.append(f"listener {self.port} {self.host}")
        if self._tls:
            lines += [f"certfile {folder}/certificate", f"keyfile {folder}/key"]
        if "\n" in self.host:
            raise InputError("the broker's address must not hold a line break")
        return "\n".join(lines) + "\n"

    def _write_logins(self, logins: Sequence[Login] | None) -> None:
        if logins is not None:
            self._write("passwords", password_file(logins).encode())
            self._write("rights", rights_file(logins).encode())

    def _write_certificate(self) -> None:
        if self._tls:
            certificate, key = self._tls.pem()
            self._write("certificate", certificate)
            self._write("key", key)

    def _write(self, name: str, content: bytes) -> None:
        (self._folder / name).touch(0o600)
        (self._folder / name).write_bytes(content)

    def _claim_port(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            socket.create_server((self.host, self.port), family=family).close()
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]  # the rest repeats the address
            remedy = (
                "choose another --port"
                if error.errno in (errno.EADDRINUSE, errno.EACCES)
                else "give --listen an address of this computer"
            )
            raise InputError(f"cannot listen on {self.url} ({cause}); {remedy}") from None

    def _wait_until_running(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not _RUNNING.search(self._log()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self._said = said = self._log()
                errors = [line.partition(": ")[2] for line in said.splitlines() if "rror" in line]
                cause = errors[0] if errors else said[-120:].strip() or "no reason given"
                raise Unavailable(f"Mosquitto did not start ({' '.join(cause.split())})")
            time.sleep(0.02)

    def _log(self) -> str:
        return (self._folder / "log").read_text("utf-8", "replace")
