"""Records an update for each Wi-Fi board whose files differ from the fleet's."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from io import BytesIO

from coordinator.errors import InputError
from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.build import Build
from coordinator.fleet.flashing.bytecode import VIPER_BYTECODE, own_bytecode
from coordinator.fleet.flashing.inventory import SETTINGS_ENTRY, Inventory
from coordinator.fleet.folder import Fleet
from coordinator.fleet.standing import present_board
from coordinator.fleet.store import Member
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.updates import LOGIN_BITS, Update
from coordinator.fleet.updates.outcomes import failure_of, is_awaited
from coordinator.fleet.updates.standing import obstacle
from coordinator.progress import log
from edge.protocol import reports, updates
from edge.protocol.mailbox import reply_topic
from edge.protocol.signing import Signer, digest

MAX_FILE_BYTES = 100_000
_SETTINGS_STEP_BYTES = 256  # so that their size does not tell a password's length


@dataclass
class Offered:
    """What a `deploy --firmware` did."""

    nodes: list[str] = field(default_factory=list)  # that have an update on offer
    files: dict[str, int] = field(default_factory=dict)  # that they lack, with their bytes
    need_cable: list[str] = field(default_factory=list)  # these cannot take what differs by radio
    lorawan: list[str] = field(default_factory=list)  # whether or not anything differs


def offer_updates(fleet: Fleet, only: Sequence[str] | None, utc_ms: int) -> Offered:
    """Records an update for each chosen node that needs one and can take it by radio.

    An update that is on its way keeps its number. One that has failed gets a new one.
    """
    store, offered, maker = fleet.store, Offered(), _Maker(fleet)
    inventory_of, left_behind = cache(partial(Inventory, fleet)), set()
    with store.transaction():
        earlier = store.updates.all()
        for member in store.chosen(only):
            name, network = member.post.name, fleet.settings.network_of(member.post)
            offered.lorawan += [name] * bool(network)
            if not (board := present_board(store.boards.of(name))):
                continue
            inventory = inventory_of(network)
            for problem in inventory.lacking:
                raise InputError(problem)
            stamp, is_beyond_radio = inventory.stamp(member.post), obstacle(board, network)
            if board.flashed_boot not in ("", inventory.boot):
                offered.need_cable.append(name)
            elif is_beyond_radio:
                offered.need_cable += [name] * (board.files != stamp)
            if is_beyond_radio:
                continue
            before = earlier[name] if is_awaited(earlier.get(name), board) else None
            failure = before and failure_of(before, board)
            if before and failure and failure.is_final:
                store.updates.remove(name)
            elif before:  # the node may yet take it, so only a later one can call it off
                maker.in_doubt[name] = before.stamp
            if board.files == stamp and name not in maker.in_doubt:
                continue
            offered.nodes.append(name)
            offered.files |= maker.lacked(member, board, inventory)
            if before and before.stamp == stamp and not failure:
                continue
            number = max(board.update, board.highest_update, before.number if before else 0) + 1
            maker.offer(member, board, inventory, max(number, utc_ms))
            if contents := maker.contents(board.files):
                left_behind |= {contents.broker} - {fleet.settings.broker.url}
    for fault in inventory_of("").faulty if offered.nodes else ():
        log.warning(f"{fault}; it is sent, but expect the nodes to go back")
    for url in sorted(left_behind):
        log.warning(
            f"nodes still call {url}, and move only if both brokers hold the update; "
            f"run `leafcast deploy --firmware` both with and without `--broker {url}`"
        )
    return offered


class _Maker:
    """Does once whatever nodes share."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._store = fleet, fleet.store
        self._salt = fleet.store.derived("parcels")[: updates.SALT_BYTES]
        self._version = cache(lambda: own_bytecode()[0])
        self._authorities = cache(partial(image.authorities, fleet))
        self._build = cache(self._new_build)
        self._paths = cache(self._lacked_paths)
        self._stored: set[tuple[str, str, bool]] = set()
        self.contents = cache(fleet.store.updates.contents)
        self.in_doubt: dict[str, int] = {}  # by node, a stamp that it may have by now

    def lacked(self, member: Member, board: Board, inventory: Inventory) -> dict[str, int]:
        """The files that the board is thought to lack, with their sizes."""
        build, stamps = self._build(self._bytecode(board)), self._stamps(board)
        paths = self._paths(build, board.bytecode, *(each >> LOGIN_BITS for each in stamps))
        found = {path: len(build.files[path]) for path in paths}
        if self._lacks_settings(member, board, inventory):
            found[image.CONFIG] = len(self._settings(member, board))
        return found

    def offer(self, member: Member, board: Board, inventory: Inventory, number: int) -> None:
        """Record it, with its messages."""
        bytecode, stamp = self._bytecode(board), inventory.stamp(member.post)
        build, signer, records = self._build(bytecode), Signer(board.key), self._store.updates
        lacked, settings = self.lacked(member, board, inventory), self._settings(member, board)
        build.record(inventory, stamp)
        self._share(build, lacked)
        offer = updates.Offer(
            number,
            stamp,
            bytecode if VIPER_BYTECODE in build.files else self._version(),
            self._salt,
            inventory.settings_mark(member.post),
            (digest(build.listing), len(build.listing)),
            (digest(settings), len(settings)),
        )
        update = Update(member.post.name, board.id, number, stamp, build.name)
        topic = member.prefix + reply_topic(bytes((reports.WANT_UPDATE,)), board.number)
        records.add_messages(update.owner, {topic: offer.pack(signer, board.number)}, True)
        parts = _parts(member.prefix, signer, settings, False)
        records.add_messages(update.owner, parts, image.CONFIG in lacked)
        records.save(update)
        if failure := board.update_failure:
            board.update_failure = None
            self._store.boards.save(board)
            if failure[1] == updates.PARTS_MISSING:
                records.make_due([update.owner, update.build])

    def _share(self, build: Build, lacked: Iterable[str]) -> None:
        wanted = [(path, True) for path in ["", *lacked] if path != image.CONFIG]
        if (build.name, "", True) not in self._stored:
            wanted += [(path, False) for path in build.files]
        for path, is_due in wanted:
            if (build.name, path, is_due) not in self._stored:
                data = build.files[path] if path else build.listing
                parts = _parts(self._store.prefix, Signer(self._salt), data, True)
                self._store.updates.add_messages(build.name, parts, is_due)
                self._stored.add((build.name, path, is_due))

    def _bytecode(self, board: Board) -> int:
        """Source for a board of another version would not fit its heap, so it must refuse."""
        return board.bytecode if board.bytecode & 255 == self._version() else self._version()

    def _new_build(self, bytecode: int) -> Build:
        build = Build(self._fleet, bytecode)
        for path, data in build.files.items():
            if len(data) > MAX_FILE_BYTES:
                name = image.own_files(self._fleet).get(path, path)
                raise InputError(f"{name} is over 100 kB, more than a board can load; shorten it")
        return build

    def _stamps(self, board: Board) -> list[int]:
        return [board.files, self.in_doubt.get(board.node, board.files)]

    def _lacked_paths(self, build: Build, bytecode: int, *shared_stamps: int) -> list[str]:
        listings = [
            listing
            for each in shared_stamps
            for listing in self._store.updates.listings(each << LOGIN_BITS, bytecode) or [b""]
        ]
        held = set.intersection(*map(_entries, listings))
        return sorted(path for path, _ in _entries(build.listing) - held)

    def _lacks_settings(self, member: Member, board: Board, inventory: Inventory) -> bool:
        for stamp in self._stamps(board):
            contents = self.contents(stamp)
            if not contents or (stamp - inventory.stamp(member.post)) % 2**LOGIN_BITS:
                return True
            if contents.digests[SETTINGS_ENTRY] != inventory.digests[SETTINGS_ENTRY]:
                return True
        return False

    def _settings(self, member: Member, board: Board) -> bytes:
        """node.json without the key, which the node puts back."""
        config = image.config(self._fleet, member, board, self._authorities()) | {"key": ""}
        text = json.dumps(config).encode()
        return text + b" " * (-len(text) % _SETTINGS_STEP_BYTES)


def _entries(listing: bytes) -> set[tuple[str, tuple[bytes, int]]]:
    return set(updates.entries(BytesIO(listing).read))


def _parts(prefix: str, secret: Signer, data: bytes, is_shared: bool) -> dict[str, bytes]:
    parcel = updates.Parcel(secret, digest(data), is_shared)
    starts = range(0, len(data), updates.PART_BYTES)
    return {prefix + parcel.topic(at): parcel.part(data, at) for at in starts}
