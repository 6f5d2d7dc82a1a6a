"""Stays connected to a fleet's network servers, which keep nothing for a client that is away."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from coordinator.errors import InputError
from coordinator.fleet import radios
from coordinator.fleet.coordinator import Coordinator
from coordinator.fleet.folder import Fleet, open_fleet
from coordinator.fleet.lorawan import servers
from coordinator.fleet.lorawan.transport import LorawanTransport
from coordinator.fleet.readings.intake import DAMAGED, tell_of_ignored
from coordinator.fleet.transports import BrokerAway
from coordinator.fleet.transports.mqtt import Stream
from coordinator.progress import log

_LOCK = "listener.lock"
_POLL_SECONDS, _RETRY_SECONDS, _TELL_SECONDS = 0.2, 2, 600

Note = Callable[[str, str | None], None]  # takes a network, and why it is away if it is


class Listener:
    """Passes the uplinks of one network's server to a coordinator, and its answers back."""

    def __init__(self, fleet: Fleet, name: str, stream: Stream) -> None:
        self._network, self._stream = fleet.settings.all_networks[name], stream
        self._transport = LorawanTransport(fleet.store, name, self._network, self._push)
        self.coordinator = Coordinator(fleet.store, self._transport)

    def step(self, seconds: float) -> list[str]:
        """Takes and answers the uplinks that come within `seconds`, and returns their topics."""
        messages = self._stream.take(seconds)
        for topic, payload in messages:
            try:
                uplink = servers.read_uplink(topic, payload)
            except ValueError:
                self.coordinator.intake.ignored[DAMAGED] += 1
                continue
            now = int(time.time())
            if member := self._transport.hear(uplink, now):
                self.coordinator.tick(now, [member])
        return [topic for topic, _ in messages]

    def _push(self, after: servers.Uplink, frame: bytes) -> None:
        self._stream.send(*servers.downlink(self._network, after, frame))


def is_listening(folder: Path) -> bool:
    """Returns whether some process is listening to the LoRaWAN nodes of this fleet's folder."""
    try:
        with FileLock(folder / _LOCK, timeout=0, mode=0o600):
            return False
    except Timeout:
        return True


@contextmanager
def listening(
    fleet: Fleet, url: str | None, note: Note | None = None
) -> Iterator[Callable[[], None]]:
    """Listens to each network in a thread, and yields a call that raises any failure there.

    It runs in the background because a node waits only seconds for an answer. With a `note`, which
    is told when a server is away, a server need not answer at the start.
    """
    names, stop = radios.networks_in_use(fleet), Event()
    with ThreadPoolExecutor(len(names) or 1) as pool, ExitStack() as stack:
        stack.callback(stop.set)
        running, lock = [], FileLock(fleet.folder / _LOCK, timeout=0, mode=0o600)
        stack.callback(lock.release, force=True)
        for name in names:
            access = radios.server_access(fleet, name, url)
            topics = servers.uplink_topics(fleet.settings.all_networks[name])
            connect, tell = partial(Stream, access, topics), partial(note or _no_note, name)
            stream = None if note else connect()
            running.append(pool.submit(_listen, fleet, name, stream, connect, tell, stop))

        def check() -> None:
            for each in running:
                with suppress(Timeout):  # another listener shows it just as well
                    lock.acquire()
                if each.done():
                    each.result()

        check()
        yield check


def _no_note(network: str, cause: str | None) -> None:
    pass


def _listen(
    shared: Fleet,
    name: str,
    stream: Stream | None,
    connect: Callable[[], Stream],
    tell: Callable[[str | None], None],
    stop: Event,
) -> None:
    """With a store of its own, as SQLite wants one for each thread."""
    with open_fleet(shared.folder, shared.settings) as fleet:
        told = ""
        while not stop.is_set():
            try:
                stream = stream or connect()
            except InputError as error:  # a server that is starting may refuse a good login
                tell(str(error))
                if not isinstance(error, BrokerAway) and told != (told := str(error)):
                    log.warning(told)
                stop.wait(_RETRY_SECONDS)
                continue
            tell(None)
            with suppress(BrokerAway), stream:
                _answer(Listener(fleet, name, stream), stop)
                return
            log.warning(f"the server at {stream.url} is away; trying again until it is back")
            stream, told = None, ""
            stop.wait(_RETRY_SECONDS)


def _answer(listener: Listener, stop: Event) -> None:
    ignored, told_at = listener.coordinator.intake.ignored, 0.0
    while not stop.is_set():
        listener.step(_POLL_SECONDS)
        if ignored.total() and time.time() > told_at + _TELL_SECONDS:
            tell_of_ignored(ignored)
            told_at = time.time()
