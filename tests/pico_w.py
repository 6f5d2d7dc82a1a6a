"""For tests of the firmware's Wi-Fi: an emulated Pico W, in a network namespace of its own.

The emulated radio opens real sockets and asks a public resolver, so it runs only there,
where every address leads to loopback.
Emulated time runs some 20 times slower than the host's while the board works, and some 7 times
faster in light sleep. So the time server follows the emulator, which may get only a little ahead.
"""

import asyncio
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

IMAGE = os.environ.get("LEAFCAST_PICO_W_UF2")
SSID = "RP2040PY-GUEST"
HOST = "192.0.2.1"  # the emulated radio reaches only addresses beyond its own 10.0.0.0/24
SERIAL_PORT = 4000
PORT = f"socket://127.0.0.1:{SERIAL_PORT}"
SKEW_SECONDS = 20  # the time server is ahead of `flash`, to show whose time the board keeps
_LEAD_SECONDS = 600
_RESOLVER = "1.1.1.1"  # where rp2040py sends DNS; in the namespace, that is us
_SECONDS_1900_TO_1970 = 2_208_988_800
_UNSHARE = ["unshare", "--map-root-user", "--net"]
_ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parent.parent)}


def obstacle():
    """Why the emulator cannot run here, or None."""
    if not IMAGE:
        return "LEAFCAST_PICO_W_UF2 names no MicroPython image for the emulated Pico W"
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        return "a network namespace needs unshare, nsenter and ip"
    if subprocess.run([*_UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True).returncode:
        return "no network namespace can be made"
    return None


class PicoW:
    """Flash it once. Its output is copied to a file, so `PORT` is always free for a command."""

    def __init__(self, folder):
        self._folder, self._log = folder, folder / "serial.log"
        self._log.write_text("")

    def __enter__(self):
        with ExitStack() as stack:
            image = Path(IMAGE).resolve(strict=True)
            command = [*_UNSHARE, sys.executable, "-m", "tests.pico_w", image, self._log]
            self._emulator = stack.enter_context(self._running(command, "Ready"))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
        print(self._log.read_text())  # pytest shows it after a failure

    def leafcast(self, words, *arguments, code=0):
        """Runs a command in the namespace, and returns what it printed."""
        done = subprocess.run(
            self._inside("-m", "leafcast", *words.split(), *arguments),
            cwd=self._folder,
            env=os.environ | _ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=1000,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def start_server(self, *arguments):
        """Runs Python with these arguments in the namespace, until the end."""
        self._stack.enter_context(self._running(self._inside(*arguments), "Listening"))

    def lines(self):
        """What the board has printed, each line with the time server's time."""
        stamped = (line.split(" ", 1) for line in self._log.read_text().split("\n")[:-1])
        return [(float(utc), line) for utc, line in stamped]

    def wait_for(self, condition, seconds=600):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert self._emulator.poll() is None, "the emulator stopped"
            assert time.monotonic() < deadline, "the board did not get there in time"
            time.sleep(0.5)
        return found

    def _inside(self, *arguments):
        enter = ["nsenter", f"--target={self._emulator.pid}", "--user", "--net"]
        return [*enter, "--preserve-credentials", sys.executable, *arguments]

    @contextmanager
    def _running(self, command, ready):
        with subprocess.Popen(
            command,
            cwd=self._folder,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                assert any(ready in line for line in process.stdout), f"{command} did not start"
                yield process
            finally:
                process.send_signal(signal.SIGINT)  # so that `broker` stops its Mosquitto
                try:
                    process.wait(30)
                finally:
                    process.kill()


class _Clock:
    """Emulated time, counted from the time that `flash` gave the board."""

    def __init__(self, mcu):
        self._mcu, self._epoch = mcu, 0

    def now(self):
        rtc = self._mcu.rtc
        if not self._epoch and rtc.baseline.year > 2021:  # where an unset one starts
            self._epoch = rtc.baseline.timestamp() - rtc.baseline_nanos / 1e9 + SKEW_SECONDS
        return self._epoch + self._mcu.clock.nanos / 1e9


class _Server(asyncio.DatagramProtocol):
    def __init__(self, answer):
        self._answer = answer

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, query, sender):
        self._transport.sendto(self._answer(query), sender)


def _time_answer(query, utc):
    """RFC 4330: the client's version, mode 4, stratum 2, and its transmit time as originate."""
    now = (int((utc + _SECONDS_1900_TO_1970) * 2**32) % 2**64).to_bytes(8)
    head = struct.pack(">BBBbII", query[0] & 0x38 | 4, 2, query[2], -20, 0, 0)
    return head + socket.inet_aton(HOST) + now + query[40:48] + now + now


def _name_answer(query):
    """Every name is HOST."""
    record = struct.pack(">HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(HOST)
    return query[:2] + struct.pack(">5H", 0x8180, 1, 1, 0, 0) + query[12:] + record


def _pin_addresses():
    # In a new namespace nothing is up, not even loopback.
    if subprocess.check_output(["ip", "link", "show", "up"]).strip():
        sys.exit("the emulated Pico W runs only in a new network namespace")
    for words in ("link set lo up", f"address add {HOST} dev lo", "route add local 0/0 dev lo"):
        subprocess.run(["ip", *words.split()], check=True)


def _wire_modem(mcu, clock):
    """On UART 0: the emulated modem of the node n0, and behind it the coordinator of ./fleet."""
    from coordinator.fleet.folder import open_fleet
    from sim.lorawan.server import Server
    from tests.air import emulated_modem

    uart, stack, coming = mcu.uart[0], ExitStack(), bytearray()

    @cache
    def modem():
        fleet = stack.enter_context(open_fleet(Path("fleet")))
        server = Server(fleet.store, fleet.settings.lorawan, lambda: int(clock.now()))
        member = fleet.store.member("n0")
        return emulated_modem(server.add(member), fleet.store, member, server.network)

    def feed():
        if coming:
            uart.feed_byte(coming.pop(0))
            alarm.schedule(10e9 / uart.baud_rate)

    def take(byte):
        if reply := modem().answer(bytes([byte])):
            coming.extend(reply)
            alarm.schedule(20e6)

    def check_interrupts():
        """The emulator's own asks for more to send for ever, which leaves the board no time."""
        mcu.set_interrupt(uart.irq, bool(uart._interrupt_status & uart._interrupt_mask))

    uart.check_interrupts = check_interrupts
    alarm, uart.on_byte = mcu.clock.create_alarm(feed), take


async def _emulate(image, log):
    from rp2040py.boards import BOARDS, resolve_firmware
    from rp2040py.cli.socket_repl import SocketInteractiveRepl
    from rp2040py.device.mp_device import MicroPythonDevice

    device = MicroPythonDevice(board=resolve_firmware(BOARDS["pico_w"], "micropython", image))
    clock, unfinished = _Clock(device.mcu), bytearray()

    def copy(data):
        *lines, unfinished[:] = (unfinished + data).split(b"\n")
        for line in lines:
            print(f"{clock.now():.1f}", repr(bytes(line.strip()))[2:-1], file=log, flush=True)

    _wire_modem(device.mcu, clock)
    listen = asyncio.get_running_loop().create_datagram_endpoint
    await listen(lambda: _Server(lambda query: _time_answer(query, clock.now())), (HOST, 123))
    await listen(lambda: _Server(_name_answer), (_RESOLVER, 53))
    serial = SocketInteractiveRepl(
        device.cdc, device.simulator, sys.exit, port=SERIAL_PORT, on_data=copy
    )
    device.simulator.bind_loop()
    await serial.start()
    await device.astart(timeout=120)
    print("Ready", flush=True)
    sys.stdout = sys.stderr  # nobody reads the pipe from here on
    while device.simulator.executing:
        # Asking often also catches the time that `flash` gives, before the board replaces it.
        time.sleep(max(0, clock.now() - time.time() - _LEAD_SECONDS))  # it holds the emulator too
        await asyncio.sleep(0.1)


if __name__ == "__main__":
    _pin_addresses()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open(sys.argv[2], "a") as file:
        asyncio.run(_emulate(sys.argv[1], file))
