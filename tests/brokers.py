"""For tests of fleet commands: real MQTT brokers on loopback, set up as users would."""

import getpass
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.programs import installed, program


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(command, port, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **quiet, **options) as process:
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None)
            assert process.poll() is None
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def mosquitto(port, *settings):
    lines = [f"user {getpass.getuser()}", "set_tcp_nodelay true", f"listener {port} 127.0.0.1"]
    Path("mosquitto.conf").write_text("\n".join([*lines, *settings, ""]))
    return running([program("mosquitto", "mosquitto"), "-c", "mosquitto.conf"], port)


@contextmanager
def rabbitmq(port):
    server, home = installed("rabbitmq-server", "rabbitmq-server 4.*"), Path("rabbit").resolve()
    home.mkdir()
    (home / "plugins").write_text("[rabbitmq_mqtt].")
    (home / "rabbitmq.conf").write_text(
        "listeners.tcp = none\ndistribution.listener.interface = 127.0.0.1\n"
        f"mqtt.listeners.tcp.1 = 127.0.0.1:{port}\n"
    )
    names = free_port()
    environment = os.environ | {
        "PATH": f"{server.parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(names),
        "RABBITMQ_NODENAME": "test@localhost",
        "RABBITMQ_DIST_PORT": str(free_port()),
        "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(home),
        "RABBITMQ_LOG_BASE": str(home),
    }
    with ExitStack() as stack:  # Erlang would start a name server that outlives it
        stack.enter_context(running([server.with_name("epmd")], names, env=environment))
        yield stack.enter_context(running([server], port, env=environment))


@contextmanager
def leafcast_broker(*options):
    command = [sys.executable, "-m", "leafcast", "broker", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Listening" in process.stdout.readline()
            yield process
        finally:
            process.send_signal(signal.SIGINT)
