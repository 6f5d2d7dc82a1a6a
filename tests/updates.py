"""For tests of firmware over the air: edits a fleet's files, and reads how each node stands."""

import json
from pathlib import Path

from coordinator.fleet.flashing import image
from coordinator.fleet.folder import open_fleet
from coordinator.fleet.operations import connected, utc_now
from coordinator.fleet.updates.standing import Files, file_standings
from tests import interpreters, nodes

FOLDER, HOOK = Path("fleet"), Path("fleet/hook.py")
CURRENT = Files("current", "", "", True)
RECORDS = {"data/installed", "data/listing"}


def hook(word, body="pass"):
    """It prints the word at each prediction."""
    head = "def on_prediction(utc, reading, mean, lower, upper):"
    return f"{head}\n    print({word!r}, reading)\n    {body}\n"


def run(folder="n0", option="--once", **options):
    """What the node prints, tracebacks included."""
    return interpreters.finished(nodes.command(option, **options), folder)


def standings(url=None):
    """Once the broker's letters are taken."""
    with open_fleet(FOLDER) as fleet:
        with connected(fleet, url) as (coordinator, _):
            coordinator.listen(utc_now())
        return file_standings(fleet)


def standing(url=None):
    return standings(url)["n0"]


def restore_offers():
    with open_fleet(FOLDER) as fleet, connected(fleet, None) as (coordinator, _):
        coordinator.restore_offers()


def retained():
    """All that the broker holds, by the topic within the fleet."""
    with open_fleet(FOLDER) as fleet, fleet.connect() as broker:
        found = broker.some_of(fleet.store.prefix + "#")
        return {topic.removeprefix(fleet.store.prefix): data for topic, data in found.items()}


def of_updates():
    marks = ("@files/", "/down/update/", "/down/settings/")
    return {topic: data for topic, data in retained().items() if any(m in topic for m in marks)}


def retain(messages):
    with open_fleet(FOLDER) as fleet, fleet.connect() as broker:
        broker.retain({fleet.store.prefix + topic: data for topic, data in messages.items()})


def config(folder="n0"):
    return json.loads(Path(folder, "node.json").read_text())


def code_on(folder="n0"):
    """Every file that an update may replace."""
    found = {each.relative_to(folder): each for each in Path(folder).rglob("*") if each.is_file()}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in found.items()
        if name.parts[0] not in ("data", "update", "log") or str(name) in RECORDS
    }


def upgrade_leafcast(monkeypatch, change):
    """`change` edits the dictionary of Leafcast's own sources."""
    sources = image.sources()
    change(sources)
    monkeypatch.setattr(image, "sources", lambda: dict(sources))


def touch_every_file(sources):
    for name in sources.keys() - set(image.BOOT):
        sources[name] += b"\nedition = 2\n"


def file_states():
    """With no word from the broker."""
    with open_fleet(FOLDER) as fleet:
        return {node: each.state for node, each in file_standings(fleet).items()}


def set_wifi_password(password):
    path = Path("fleet/fleet.toml")
    before, wifi = path.read_text().split("[wifi]")
    head, _, rest = wifi.partition("password = ")
    path.write_text(f'{before}[wifi]{head}password = "{password}"\n{rest.partition(chr(10))[2]}')
