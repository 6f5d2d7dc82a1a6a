"""Runs Mosquitto as a child process, on a configuration that Leafcast writes."""

import errno
import getpass
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from coordinator.errors import InputError
from coordinator.fleet.address import is_loopback
from coordinator.fleet.brokers.logins import Login, password_file, rights_file
from coordinator.fleet.programs import Unavailable, program
from coordinator.progress import log

LOOPBACK = "127.0.0.1"
MAX_PACKET_BYTES = 65_536
SAVED = "mosquitto.db"
_START_SECONDS = 15
# Its input closes when we end, however we end. Then it stops Mosquitto and removes the passwords.
_GUARDIAN = """
import contextlib, os, shutil, signal, sys
sys.stdin.read()
with contextlib.suppress(OSError):
    os.kill(int(sys.argv[1]), signal.SIGTERM)
shutil.rmtree(sys.argv[2], ignore_errors=True)
"""


@dataclass(frozen=True)
class Certificate:
    certificate: Path
    key: Path


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


class Mosquitto:
    """With `logins`, only they get in, each to its own topics. Without, it stays on loopback."""

    def __init__(
        self,
        port: int | None = None,
        host: str = LOOPBACK,
        logins: Sequence[Login] | None = None,
        tls: Certificate | None = None,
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
            if not self._keep_in or "database" not in self._said:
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
        self._folder = tempfile.TemporaryDirectory(prefix="leafcast-broker-")
        folder = Path(self._folder.name)
        self._write("mosquitto.conf", self.configuration(folder))
        if self._logins is not None:
            self._write_logins(self._logins)
        self._log = folder / "log"
        with self._log.open("w") as output:
            command = [str(executable), "-c", str(folder / "mosquitto.conf")]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARDIAN, str(self.process.pid), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            self._wait_until_running()
        except BaseException:
            self.stop()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.stop()

    def stop(self) -> None:
        with self._guardian:
            self._guardian.kill()
        self.process.terminate()
        try:
            self.process.wait(_START_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._folder.cleanup()

    def reload(self, logins: Sequence[Login] | None) -> None:
        """Have the running broker take these logins, and read its certificate again."""
        if logins is not None:
            self._write_logins(logins)
        self.process.send_signal(signal.SIGHUP)

    def configuration(self, folder: Path) -> str:
        lines = [
            f"max_packet_size {MAX_PACKET_BYTES}",
            "set_tcp_nodelay true",
            "connection_messages false",
            "log_dest stderr",
            f"allow_anonymous {str(self._logins is None).lower()}",
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            lines.append(
                f"user {getpass.getuser()}"
            )  # else it becomes a user who cannot read these
        if self._logins is not None:
            lines += [f"password_file {folder / 'passwords'}", f"acl_file {folder / 'rights'}"]
        if self._keep_in:
            location = self._keep_in.resolve()
            lines += [
                "persistence true",
                f"persistence_location {location}/",
                "autosave_interval 30",
            ]
        lines.append(f"listener {self.port} {self.host}")
        if self._tls:
            lines += [
                f"certfile {self._tls.certificate.resolve()}",
                f"keyfile {self._tls.key.resolve()}",
            ]
        if any("\n" in line for line in lines):
            raise InputError("the broker's address and paths must not hold a line break")
        return "\n".join(lines) + "\n"

    def _write_logins(self, logins: Sequence[Login]) -> None:
        self._write("passwords", password_file(logins))
        self._write("rights", rights_file(logins))

    def _write(self, name: str, text: str) -> None:
        path = Path(self._folder.name, name)
        path.touch(0o600)
        path.write_text(text, "utf-8")

    def _claim_port(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            socket.create_server((self.host, self.port), family=family).close()
        except OSError as error:
            cause = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
            )
            remedy = (
                "choose another --port"
                if error.errno in (errno.EADDRINUSE, errno.EACCES)
                else "give --listen an address of this computer"
            )
            raise InputError(f"cannot listen on {self.url} ({cause}); {remedy}") from None

    def _wait_until_running(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while " running" not in self._log.read_text(errors="replace"):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self._said = said = self._log.read_text(errors="replace")
                errors = [line.partition(": ")[2] for line in said.splitlines() if "rror" in line]
                cause = errors[0] if errors else said[-120:].strip() or "no reason given"
                raise Unavailable(f"Mosquitto did not start ({' '.join(cause.split())})")
            time.sleep(0.02)
