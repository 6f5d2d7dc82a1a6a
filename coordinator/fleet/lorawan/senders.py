"""Finds the board that an uplink came from. The network server vouches for its device."""

from coordinator.fleet.lorawan.devices import eui_of
from coordinator.fleet.lorawan.servers import Uplink
from coordinator.fleet.store import LATER_KEYS, Store
from coordinator.fleet.store.boards import Board
from edge.protocol.lorawan import IS_REHEARSAL, port_of

_RELOAD_SECONDS = 60  # an application may hold other devices than the fleet's


class Senders:
    """Looks up the devices of one network among the fleet's nodes and boards."""

    def __init__(self, store: Store, network: str) -> None:
        self._store, self._network = store, network
        self._owners: dict[str, tuple[str, int]] = {}
        self._loaded_at, self._boards_then = 0, -1

    def board(self, uplink: Uplink, now: int) -> Board | None:
        """Returns the board that sent an uplink, or None if it is unknown or revoked.

        Call it within a transaction, as it records any board that the uplink introduces.
        """
        store = self._store
        if not (owner := self._owner(uplink.eui, now)):
            return None
        name, generation = owner
        member = store.member(name)
        if member.retired or generation < member.generation:
            return None
        if card := uplink.card:
            # A restored store learns of later boards and keys this way.
            number, flags = card
            if generation > member.generation:
                store.revoke(name, generation, now)
            key = store.member(name).key
            store.boards.add(name, number, bool(flags & IS_REHEARSAL), key, self._network)
        elif generation > member.generation:
            return None
        for board in reversed(store.boards.of(name)):
            if board.network and not board.revoked_at and port_of(board.number) == uplink.port:
                return board
        return None

    def _owner(self, eui: str, now: int) -> tuple[str, int] | None:
        store = self._store
        if eui not in self._owners:
            boards = store.db.one("SELECT max(id) FROM boards")
            if boards != self._boards_then or abs(now - self._loaded_at) > _RELOAD_SECONDS:
                self._loaded_at, self._boards_then = now, boards
                self._owners = {
                    eui_of(store, name, generation): (name, generation)
                    for name, member in store.members().items()
                    for generation in range(member.generation, member.generation + 1 + LATER_KEYS)
                }
        return self._owners.get(eui)
