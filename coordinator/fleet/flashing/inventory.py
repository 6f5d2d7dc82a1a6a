"""The files and settings that the fleet's boards should have, by digest. It compiles nothing."""

import ast
import hmac
import json
import warnings
from functools import lru_cache
from hashlib import sha256

from coordinator.errors import InputError
from coordinator.fleet.flashing import image
from coordinator.fleet.folder import SETTINGS, Fleet
from coordinator.fleet.store import Member, Post
from coordinator.fleet.store.boards import Board
from coordinator.fleet.store.updates import LOGIN_BITS
from edge.protocol.signing import DIGEST_BYTES

USERS = "fleet/"  # before the name of each file that is not Leafcast's
SETTINGS_ENTRY = USERS + SETTINGS
_SHARED_BYTES = 5


class Inventory:
    """The digests of the files and settings that the boards of one radio should have now.

    `network` names a LoRaWAN network, or is empty for Wi-Fi. All that leaves this computer is keyed
    with the fleet's secret, so it betrays no password.
    """

    def __init__(self, fleet: Fleet, network: str = "") -> None:
        self._fleet, self._network = fleet, network
        self._secret = fleet.store.derived("stamps")
        self.lacking: list[str] = []  # why no board can be given these files
        self.faulty: list[str] = []  # why a board would fail with them
        sources = image.sources()
        self.boot = _digest(b"".join(sources.pop(name) for name in image.BOOT))
        self.digests = {path: _digest(data) for path, data in sources.items()}
        for name in [*image.own_files(fleet).values(), *fleet.strategy_files()]:
            self.digests[USERS + name] = self._of_users_file(name)
        self.digests[SETTINGS_ENTRY] = self._of_settings()
        shared = self._keyed(json.dumps(self.digests, sort_keys=True))[:_SHARED_BYTES]
        self._shared = (int.from_bytes(shared) or 1) << LOGIN_BITS

    def stamp(self, post: Post) -> int:
        """Returns the stamp that this node reports once its files and settings are up to date."""
        if self._network or not post.username:
            return self._shared
        login = self._keyed(json.dumps([post.username, post.password]))
        return self._shared + int.from_bytes(login) % 2**LOGIN_BITS

    def settings_mark(self, post: Post) -> bytes:
        """Returns a digest that changes when this node's settings or its own login do."""
        named = [self.digests[SETTINGS_ENTRY], post.username, post.password]
        return self._keyed(json.dumps(named))[:DIGEST_BYTES]

    def _of_users_file(self, name: str) -> str:
        path = self._fleet.folder / name
        try:
            data = path.read_bytes()
        except OSError as error:
            self.lacking.append(f"{path} cannot be read ({error.strerror})")
            return ""
        if fault := _syntax_error(data):
            self.faulty.append(f"{path}{fault}")
        return _digest(data)

    def _of_settings(self) -> str:
        """Returns a digest of the node.json that a nameless node would get."""
        fleet, key = self._fleet, bytes(32)
        member = Member(Post("", 0, 0), key, 0, fleet.store.prefix + "node/", False)
        board = Board(0, "", 0, False, key, network=self._network)
        try:
            image.check_sensor(fleet)
            # The fleet's own certificate differs at each issue, and its key never.
            authorities = [] if self._network else image.authorities(fleet)
            authorities *= bool(fleet.settings.broker.ca_file)
            settings = image.config(fleet, member, board, authorities)
        except (InputError, OSError) as error:
            self.lacking.append(str(error))
            return ""
        has_tls = not self._network and fleet.address().tls
        return self._keyed(json.dumps([settings, has_tls])).hex()

    def _keyed(self, text: str) -> bytes:
        return hmac.digest(self._secret, text.encode(), "sha256")


def _digest(data: bytes) -> str:
    """Returns a short hash that is the same whatever the line endings."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


@lru_cache(32)
def _syntax_error(source: bytes) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        return f", line {error.lineno or 1}: SyntaxError: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        return " is not Python"
    return ""
