"""Who may log in to Leafcast's own broker, and which topics each may use."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from coordinator.fleet.store import Member, Store
from edge.signing import Signer

COORDINATOR = "coordinator"
_ROUNDS = 101  # Mosquitto's own default; the passwords are random, so stretching adds nothing


@dataclass(frozen=True)
class Login:
    username: str
    password: str = field(repr=False)
    reads: str
    writes: str


def node_login(member: Member) -> Login:
    """The password follows from the node's key, and so falls with it."""
    password = Signer(member.key).tag(b"broker password", 16).hex()
    username = "node-" + member.prefix.split("/")[2]
    return Login(username, password, member.prefix + "down/#", member.prefix + "up/+")


def coordinator_login(store: Store) -> Login:
    return Login(COORDINATOR, store.password, store.prefix + "#", store.prefix + "#")


def fleet_logins(store: Store) -> list[Login]:
    return [coordinator_login(store), *map(node_login, store.members().values())]


def password_file(logins: Sequence[Login]) -> str:
    """In mosquitto_passwd's format. That program would show each password on a command line."""
    lines = []
    for login in logins:
        salt = secrets.token_bytes(12)
        hashed = hashlib.pbkdf2_hmac("sha512", login.password.encode(), salt, _ROUNDS)
        salt_text, hash_text = (base64.b64encode(each).decode() for each in (salt, hashed))
        lines.append(f"{login.username}:$7${_ROUNDS}${salt_text}${hash_text}\n")
    return "".join(lines)


def rights_file(logins: Sequence[Login]) -> str:
    return "".join(
        f"user {login.username}\n"
        + (
            f"topic readwrite {login.reads}\n"
            if login.reads == login.writes
            else f"topic read {login.reads}\ntopic write {login.writes}\n"
        )
        for login in logins
    )
