"""A fleet on disk: fleet.toml and fleet.db, in a folder that only its owner can enter."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.errors import InputError, quoted
from coordinator.fleet.address import Address
from coordinator.fleet.brokers.authority import Authority
from coordinator.fleet.brokers.logins import COORDINATOR
from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.settings_file import as_toml
from coordinator.fleet.store import Post, Store
from coordinator.fleet.store.database import RESTORE, VERSION, Database, naming_failures
from coordinator.fleet.strategies import OwnStrategy, is_file, read_strategy
from coordinator.fleet.transports.mqtt import Access, MqttBroker
from coordinator.fleet.version1.migration import migrate
from coordinator.platforms import host
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.outputs.atomic import LEFT_BY_DESKTOPS, replacing
from coordinator.tables.settings.toml import read_toml

SETTINGS, DATABASE = "fleet.toml", "fleet.db"
_OURS = (".gitignore", ".leafcast-")  # what a killed `init` may have left


@dataclass(frozen=True)
class Fleet:
    """An open fleet: its folder, the settings from fleet.toml, and its store."""

    folder: Path
    settings: FleetSettings
    store: Store
    _strategies: dict[str, OwnStrategy] = field(default_factory=dict)

    def file(self, name: str, key: str) -> Path:
        """Returns the path of the file that the setting `key` names, or raises InputError."""
        if not (path := self.folder / name).is_file():
            raise InputError(f"{self.folder / SETTINGS}: {key} names {path}, which does not exist")
        return path

    def strategy_files(self) -> list[str]:
        """Returns the user's strategy files that fleet.toml and the node list name."""
        choices = {self.settings.reporting.strategy, *self.store.strategies()}
        return sorted(filter(is_file, choices))

    def own_strategy(self, file: str) -> OwnStrategy:
        """Returns the user's strategy in a file of the fleet's folder.

        Each is read once, so that a board gets the code that its manifest names.
        """
        if file not in self._strategies:
            self._strategies[file] = read_strategy(self.folder / file)
        return self._strategies[file]

    def strategy_name(self, choice: str) -> str:
        """Returns the name that manifests use for a strategy, given as a name or as a file."""
        return self.own_strategy(choice).name if is_file(choice) else choice

    def address(self, url: str | None = None) -> Address:
        """Returns the address of the fleet's broker, or of `url`.

        One beyond loopback and without TLS raises InputError, unless `broker.cleartext` is set.
        """
        broker = self.settings.broker
        address = Address(url or broker.url)
        if address.is_exposed and not broker.cleartext:
            raise InputError(
                f"{url or broker.url} would carry passwords and readings in the clear; write it "
                f"with mqtts://, or set broker.cleartext = true in {self.folder / SETTINGS}"
            )
        return address

    def authorities(self) -> str:
        """Returns in PEM the authorities that may have signed the broker's certificate.

        It is empty where the system's own are to be trusted.
        """
        if name := self.settings.broker.ca_file:
            return self.file(name, "broker.ca_file").read_text("ascii", "ignore")
        return "" if self.settings.broker.username else Authority(self.store).certificate()

    def access(self, url: str | None = None) -> Access:
        """Returns the URL, login and authorities by which the coordinator reaches the broker."""
        broker = self.settings.broker
        authorities = self.authorities() if self.address(url).tls else ""
        if broker.username:
            return Access(url or broker.url, broker.username, broker.password, authorities)
        return Access(url or broker.url, COORDINATOR, self.store.password, authorities, True)

    def connect(self, url: str | None = None) -> MqttBroker:
        """Connects as the coordinator to the fleet's broker, or to the one at `url`."""
        return MqttBroker(self.access(url), self.store.prefix)


def exists(folder: Path) -> bool:
    """Returns whether the folder holds a fleet's settings or its store."""
    return (folder / DATABASE).is_file() or (folder / SETTINGS).is_file()


def make_private(folder: Path) -> None:
    """Makes a folder fit to hold keys: open to its owner alone, and ignored by git."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    host.restrict_to_owner(folder)
    (folder / ".gitignore").write_bytes(b"*\n")


def initialise(
    folder: Path,
    posts: Sequence[Post] = (),
    broker: str | None = None,
    start_from: Path | None = None,
) -> None:
    """Makes a fleet, or adds nodes to one. Keys and settings that exist are kept."""
    settings = read_toml(start_from, FleetSettings) if start_from else FleetSettings()
    if start_from and (folder / SETTINGS).exists():
        raise InputError(f"{folder / SETTINGS} exists; copy the lines of {start_from} into it")
    if not exists(folder):
        names = {each.name for each in folder.glob("*")} - {*LEFT_BY_DESKTOPS}
        others = [name for name in names if not name.startswith(_OURS)]
        if others or folder.is_file():
            raise InputError(f"{folder} holds other files; give --fleet a folder of its own")
    if not (folder / SETTINGS).exists():
        _create(folder, settings, _secured(broker or settings.broker.url, settings))
    with open_fleet(folder) as fleet, fleet.store.transaction():
        url = fleet.settings.broker.url
        if broker and url not in (broker, _secured(broker, fleet.settings)):
            raise InputError(f"{folder / SETTINGS} names the broker {url}; change it there")
        if broker and broker != url:
            log.warning(f"the broker is {url}, with TLS, as it is beyond this computer")
        if posts and (kept := set(fleet.store.members()) - {post.name for post in posts}):
            log.warning(
                f"kept {number_of(len(kept), 'node that is', 'nodes that are')} not in this list; "
                "`leafcast revoke ID --retire` removes one"
            )
        fleet.store.enrol(posts)
        for post in posts:
            fleet.settings.network_of(post)  # refuses a radio that the settings lack
        for file in fleet.strategy_files():
            if start_from and (beside := start_from.parent / file).is_file():
                _bring(beside, folder / file)
            if (folder / file).exists():
                fleet.own_strategy(file)  # refuses a faulty one
            else:  # a new fleet's folder cannot hold it yet
                log.warning(
                    f"put the strategy {file} at {folder / file} before `flash` or `deploy`"
                )


def init_command(folder: Path) -> str:
    """Returns the `leafcast init` command for this folder, for a message to advise."""
    return "leafcast init" + f" --fleet {quoted(folder.as_posix())}" * (folder != Path("fleet"))


@contextmanager
def open_fleet(folder: Path, settings: FleetSettings | None = None) -> Iterator[Fleet]:
    """Yields the fleet in a folder, and migrates its store first if that has an old format.

    `settings`, if given, stand in for fleet.toml.
    """
    path, anew = folder / DATABASE, f"or delete {folder} to start anew and flash every board"
    if not (settings or (folder / SETTINGS).is_file()):
        raise InputError(
            f"{folder} holds no fleet; run `{init_command(folder)}`, or name another with --fleet"
        )
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"{path} is missing or empty, and it held the keys; {RESTORE}, {anew}")
    if not (settings or (folder / SETTINGS).stat().st_size):
        raise InputError(
            f"{folder / SETTINGS} is empty; restore it, "
            f"or delete it and run `{init_command(folder)}`"
        )
    settings = settings or read_toml(folder / SETTINGS, FleetSettings)
    with naming_failures(path), closing(Database(path)) as database:
        if (version := database.version()) == 1:
            migrate(database)
        elif not version:
            raise InputError(f"{path} holds no fleet's keys; {RESTORE}, {anew}")
        elif version != VERSION:
            raise InputError(f"{path} has fleet format {version}; upgrade Leafcast")
        fleet = Fleet(folder, settings, Store(database))
        for file in fleet.strategy_files():
            with suppress(InputError):  # readings can be had without it; a release refuses it
                fleet.own_strategy(file)
        yield fleet


def _bring(source: Path, target: Path) -> None:
    """Copies a strategy's file into the fleet's folder, unless one of that name is there."""
    if not target.exists():
        text = read_strategy(source).source
        with replacing(target) as staged:
            staged.write_text(text, "utf-8")


def _secured(url: str, settings: FleetSettings) -> str:
    if Address(url).is_exposed and not settings.broker.cleartext:
        return "mqtts" + url[len("mqtt") :]
    return url


def _create(folder: Path, settings: FleetSettings, url: str) -> None:
    """Writes a new fleet's store, then its settings, so that an interrupted `init` can be rerun."""
    make_private(folder)
    if not (folder / DATABASE).exists():
        with naming_failures(folder / DATABASE), replacing(folder / DATABASE) as staged:
            staged.touch(0o600)
            Store(Database(staged)).close()
    broker = settings.broker.model_copy(update={"url": url})
    with replacing(folder / SETTINGS) as staged:
        staged.touch(0o600)
        staged.write_text(as_toml(settings.model_copy(update={"broker": broker})), "utf-8")
