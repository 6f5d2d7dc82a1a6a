"""A fleet on disk: fleet.toml and fleet.db, in a folder that only its owner can enter."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from coordinator.errors import InputError
from coordinator.fleet.logins import coordinator_login
from coordinator.fleet.mqtt import MqttBroker
from coordinator.fleet.settings import LOCAL_BROKER, Address, FleetSettings, as_toml
from coordinator.fleet.store import Post, Store
from coordinator.progress import log
from coordinator.tables.atomic import replacing
from coordinator.tables.toml import read_toml

SETTINGS, DATABASE = "fleet.toml", "fleet.db"


@dataclass(frozen=True)
class Fleet:
    folder: Path
    settings: FleetSettings
    store: Store

    def file(self, name: str, key: str) -> Path:
        """A file that fleet.toml names, relative to it."""
        if not (path := self.folder / name).is_file():
            raise InputError(f"{self.folder / SETTINGS}: {key} names {path}, which does not exist")
        return path

    def connect(self, url: str | None = None) -> MqttBroker:
        broker, login = self.settings.broker, coordinator_login(self.store)
        username, password = (
            (broker.username, broker.password)
            if broker.username
            else (login.username, login.password)
        )
        ca_file = self.file(broker.ca_file, "broker.ca_file") if broker.ca_file else None
        return MqttBroker(url or broker.url, username, password, ca_file)


def exists(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


def make_private(folder: Path) -> None:
    """For a folder that will hold keys: its owner's alone, and out of git."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    (folder / ".gitignore").write_text("*\n")


def initialise(
    folder: Path,
    posts: Sequence[Post] = (),
    broker: str | None = None,
    start_from: Path | None = None,
) -> None:
    """Make a fleet, or add nodes to one. Keys and settings that exist are kept."""
    settings = read_toml(start_from, FleetSettings) if start_from else FleetSettings()
    if start_from and (folder / SETTINGS).exists():
        raise InputError(f"{folder / SETTINGS} exists; copy the lines of {start_from} into it")
    Address(broker or LOCAL_BROKER)
    others = {each.name for each in folder.glob("*")} - {SETTINGS, ".gitignore"}
    if not exists(folder) and (others or folder.is_file()):
        raise InputError(f"{folder} holds other files; give --fleet a folder of its own")
    make_private(folder)
    if not (folder / SETTINGS).exists():
        with replacing(folder / SETTINGS) as staged:
            staged.write_text(as_toml(settings, broker), "utf-8")
    (folder / SETTINGS).chmod(0o600)
    (folder / DATABASE).touch(0o600)
    with open_fleet(folder) as fleet, fleet.store.transaction():
        if broker and broker != fleet.settings.broker.url:
            raise InputError(
                f"{folder / SETTINGS} names the broker {fleet.settings.broker.url}; change it there"
            )
        if posts and (kept := set(fleet.store.members()) - {post.name for post in posts}):
            log.warning(
                f"kept {len(kept):,} nodes that are not in this list; "
                "`leafcast revoke --retire` removes one"
            )
        fleet.store.enrol(posts)


@contextmanager
def open_fleet(folder: Path) -> Iterator[Fleet]:
    if not exists(folder):
        raise InputError(
            f"{folder} holds no fleet; run `leafcast init`, or name another with --fleet"
        )
    settings = read_toml(folder / SETTINGS, FleetSettings)
    try:
        with closing(Store(str(folder / DATABASE))) as store:
            yield Fleet(folder, settings, store)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{folder / DATABASE} cannot be used ({error}); restore it from a backup"
        ) from None
