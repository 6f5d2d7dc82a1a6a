"""Who may log in to the fleet's broker, and which topics each may use."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from coordinator.fleet.lorawan.servers import application_topics
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.store import LATER_KEYS, Member, Store
from coordinator.fleet.version1.reports import old_prefix
from edge.protocol.mailbox import SHARED
from edge.protocol.signing import Signer

COORDINATOR = "coordinator"
_ROUNDS = 101  # Mosquitto's own default; the passwords are random, so stretching adds nothing


@dataclass(frozen=True)
class Login:
    """One user of the broker, with the topic patterns that it may read and those that it owns."""

    username: str
    password: str = field(repr=False)
    reads: tuple[str, ...]
    owns: tuple[str, ...]  # the topics that it may read and write


def node_login(member: Member, key: bytes, generation: int) -> Login:
    """Returns a node's login for one generation of its key.

    The password is derived from the key, so revoking the key voids it too.
    """
    username = f"node{generation}-" + member.prefix.split("/")[2]
    reads = member.prefix + "down/#", f"{member.prefix.rsplit('/', 2)[0]}/{SHARED}#"
    return Login(username, password_of(key), reads, (member.prefix + "mail/#",))


def password_of(key: bytes) -> str:
    """Returns the broker password that is derived from a node's key."""
    return Signer(key).tag(b"broker password", 16).hex()


def fleet_logins(store: Store, settings: FleetSettings) -> list[Login]:
    """Returns every login that the broker must admit: the coordinator's and the nodes'.

    Each node also gets logins for its next keys, so that a store restored from a backup admits
    boards flashed since. A board with outdated firmware keeps its own until it is revoked.
    """
    prefixes = [store.prefix, *map(application_topics, settings.all_networks.values())]
    logins = [Login(COORDINATOR, store.password, (), tuple(each + "#" for each in prefixes))]
    members = store.members()
    for name, member in members.items():
        logins.append(node_login(member, member.key, member.generation))
        for generation in range(member.generation + 1, member.generation + 1 + LATER_KEYS):
            logins.append(node_login(member, store.node_key(name, generation), generation))
    old = {
        each.node: each for each in store.boards.all() if each.is_outdated and not each.revoked_at
    }
    for name, board in old.items():
        prefix = old_prefix(store, name)
        username, topics = "node-" + prefix.split("/")[2], (prefix + "down/#", prefix + "up/+")
        logins.append(Login(username, password_of(board.key), topics[:1], topics[1:]))
    return logins


def password_file(logins: Sequence[Login]) -> str:
    """Returns the text of Mosquitto's password file, with each password salted and hashed.

    `mosquitto_passwd` is not used, as it would show each password on a command line.
    """
    lines = []
    for login in logins:
        salt = secrets.token_bytes(12)
        hashed = hashlib.pbkdf2_hmac("sha512", login.password.encode(), salt, _ROUNDS)
        salt_text, hash_text = (base64.b64encode(each).decode() for each in (salt, hashed))
        lines.append(f"{login.username}:$7${_ROUNDS}${salt_text}${hash_text}\n")
    return "".join(lines)


def rights_file(logins: Sequence[Login]) -> str:
    """Returns the text of Mosquitto's ACL file, which keeps each login to its own topics."""
    return "".join(
        f"user {login.username}\n"
        + "".join(f"topic read {pattern}\n" for pattern in login.reads)
        + "".join(f"topic readwrite {pattern}\n" for pattern in login.owns)
        for login in logins
    )
