"""Twenty real nodes take a release while everything that can go wrong does."""

import random
import time
from pathlib import Path

from coordinator.fleet import operations
from coordinator.fleet.brokers.mosquitto import free_port
from coordinator.fleet.flashing import flash_folders
from coordinator.fleet.folder import open_fleet
from coordinator.model.training import train
from edge.protocol import reports
from edge.protocol.mailbox import letter_topic, reply_topic
from edge.protocol.signing import Signer
from edge.release import CURRENT, Release
from firmware.boards import Board
from firmware.storage import Files
from tests import nodes, samples
from tests.firmware.relay import Relay

FOLDER = Path("fleet")


def release_of(name, member):
    release = Release.load(Files(f"{name}/data", Board()), Signer(member.key), CURRENT)
    assert release
    assert release.is_whole()
    return release.number


def spoil(rng, broker, store, member):
    """Cut, repeat, reorder, inflate or wrongly sign something that waits for a node."""
    manifest = store.target(member.post.name).manifest
    board = store.boards.of(member.post.name)[0].number
    chunks = [
        member.prefix + reply_topic(reports.want_chunk(name[:6], at), 0)
        for name, size in [*manifest.experts, (manifest.name(), 1)]
        for at in range(0, size, 507)
    ]
    topic = rng.choice([member.prefix + "down/release", chunks[-1], *rng.sample(chunks, 3)])
    held = broker.fetch([topic, *chunks])
    payload = held.get(topic, b"??")
    spoiled = [
        payload[: len(payload) // 2 + 1],
        (payload * 2)[:60_000],
        held.get(rng.choice(chunks), b"?"),
        rng.randbytes(60_000),
        Signer(bytes(32)).sign(payload[:-16], 16),
    ]
    others = (letter_topic(board), f"down/ask/{board}", "mail/card")
    broker.retain(
        {each: rng.choice(spoiled) for each in (topic, member.prefix + rng.choice(others))}
    )


def test_no_node_is_ever_stranded(leafcast, broker):
    rng, names = random.Random(0), [f"node-{name}" for name in nodes.write_nodes(20)]
    counts = samples.history()
    new = train(counts.assign(value=counts["value"] * 2), covariates=["road_class"])
    with Relay(free_port(), broker.port) as relay:
        leafcast("init --nodes nodes.csv --broker", f"mqtt://127.0.0.1:{relay.port}")
        nodes.configure(check_minutes=1 / 60)
        with open_fleet(FOLDER) as fleet:
            flash_folders(fleet, samples.model("hourly"), None, Path())
            members = dict(zip(names, fleet.store.members().values(), strict=True))
        processes, seen, partial = {}, set(), False
        try:
            for round_ in range(6):
                operations.deploy(FOLDER, new, broker.url, None)
                with open_fleet(FOLDER) as fleet, fleet.connect(broker.url) as link:
                    for name in rng.choices(names, k=30):
                        spoil(rng, link, fleet.store, members[name])
                operations.status(FOLDER, broker.url)
                processes = {name: nodes.start(name) for name in names}
                if round_ % 3 == 1:
                    time.sleep(0.3)
                    broker.stop()
                    broker.__enter__()
                for name in rng.sample(names, len(names)):
                    time.sleep(rng.random() * 0.08)
                    processes[name].kill()
                    processes[name].wait()
                    seen.add(release_of(name, members[name]))
                    partial |= any(Path(name, "data").glob("p-*"))
            assert (1 in seen, partial) == (True, True)
            relay.faults = False
            operations.deploy(FOLDER, new, broker.url, None)
            processes = {name: nodes.start(name) for name in names}
            assert [row.release for row in operations.status(FOLDER, broker.url, 90)] == [2] * 20
        finally:
            for process in processes.values():
                process.kill()
                process.wait()
    assert [release_of(name, members[name]) for name in names] == [2] * 20
    assert not any("Traceback" in Path(name, "log").read_text() for name in names)
