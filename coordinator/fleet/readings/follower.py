"""Takes the Wi-Fi nodes' letters off the broker: all of them once, or each as it comes."""

from collections.abc import Iterator
from contextlib import contextmanager

from coordinator.fleet import radios
from coordinator.fleet.folder import Fleet
from coordinator.fleet.operations import at_broker, connected, utc_now
from coordinator.fleet.readings.intake import tell_of_ignored
from coordinator.fleet.transports import NotKept
from coordinator.fleet.transports.letters import Letters
from coordinator.fleet.transports.mqtt import Connection
from coordinator.fleet.version1.mailbox import drain
from coordinator.progress import log

_STEP_SECONDS = 2
_SWEEP_SECONDS = 300  # for whatever a notice was lost of


def sweep(fleet: Fleet, url: str | None, backfill: bool = False) -> None:
    """Takes every letter, asks for what is missing, and puts back what the broker has lost."""
    store = fleet.store
    with connected(fleet, url) as (coordinator, broker):
        if broker:
            tell_of_ignored(drain(store, broker, utc_now()))
            if backfill or not broker.takes_more:
                coordinator.listen(utc_now())
        if backfill:
            coordinator.want_exact(utc_now())
        if not broker:
            return
        if not broker.takes_more:
            log.warning(
                f"the broker at {broker.url} takes no new message; check its access rules, "
                "or raise its limit of retained messages"
            )
            Letters(store, broker).make_room()
        with _asking(must_succeed=backfill):
            coordinator.tick(utc_now())


def follow(fleet: Fleet, url: str | None) -> Iterator[None]:
    """Stores letters as they come, and yields every few seconds in between.

    It raises BrokerAway if the connection is lost, and ends at once if no node uses the broker.
    """
    store, swept = fleet.store, -_SWEEP_SECONDS
    if not radios.needs_broker(fleet):
        return
    with Connection(fleet.access(url)) as notices:
        notices.listen(store.prefix + "+/mail/+/open")
        while True:
            if abs(utc_now() - swept) >= _SWEEP_SECONDS:
                sweep(fleet, url)
                swept = utc_now()
            elif members := store.members_at(notices.overheard(_STEP_SECONDS)):
                with at_broker(fleet, url) as (coordinator, _), _asking():
                    coordinator.intake.is_live = True
                    coordinator.tick(utc_now(), members)
            yield


@contextmanager
def _asking(must_succeed: bool = False) -> Iterator[None]:
    try:
        yield
    except NotKept as error:
        if must_succeed:
            raise
        log.warning(f"gaps cannot be filled, as {error}")
