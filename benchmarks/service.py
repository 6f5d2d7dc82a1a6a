"""10,000 nodes on their first day and after a year: python -m benchmarks.service FOLDER

The folder takes 5 GB, and is used again if it is there.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median

import httpx

from benchmarks.fleet import Wire
from benchmarks.measuring import show, timed
from coordinator.fleet.brokers.mosquitto import Mosquitto, free_port
from coordinator.fleet.folder import Fleet, initialise, open_fleet
from coordinator.fleet.operations import at_broker
from coordinator.fleet.releases import issue
from coordinator.fleet.settings import Reporting
from coordinator.fleet.store import Member, Post
from coordinator.fleet.store.ledger import Cover, Rank
from coordinator.fleet.transports.mqtt import MqttBroker
from coordinator.model.training import train
from coordinator.progress import quietly
from edge.log import make_form
from edge.protocol import reports
from sim.city import GeneratedCity

NODES, SITES, SAMPLES = 10_000, 200, 300
FORM = make_form(60, 0, False)
FILL = """
WITH RECURSIVE hours(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM hours WHERE n + 1 < ?)
INSERT INTO readings SELECT id, ? + 60 * n, 0, 1000, ?, 200 + n, 200 + n, 200 + n, ?, 0, ?
FROM boards CROSS JOIN hours
"""


def make(folder: Path, days: int, nodes: int = NODES, places: int = SITES) -> None:
    """Hourly readings, a daily status and a weekly release, written week by week."""
    table = GeneratedCity(places, 2).counts(21)
    sites = list(table.drop_duplicates("sensor_id").itertuples())
    posts = [
        Post(f"n{i}", round(at.lat * 1e6) + i, round(at.lon * 1e6), at.sensor_id)
        for i, at in zip(range(nodes), cycle(sites), strict=False)
    ]
    initialise(folder, posts)
    table.to_parquet(folder / "counts.parquet")
    start = (int(time.time()) // 3600 - 24 * (days + 3)) * 60
    with open_fleet(folder) as fleet, quietly():
        store, db = fleet.store, fleet.store.db
        db.run("PRAGMA cache_size = -1000000")
        with store.transaction():
            issue(store, train(table), Reporting(strategy="surprise"), 60 * start)
            boards = [store.new_board(each, 60 * start) for each in store.members().values()]
        for week, day in enumerate(range(0, days, 7), 1):
            with store.transaction():
                hours, minute = 24 * min(days - day, 7), start + 1440 * day
                db.run(FILL, hours, minute, FORM, int(Rank.EXACT), week)
                db.run("UPDATE fleet SET revision = ?", week)
                for utc in range(60 * minute, 60 * minute + 3600 * hours, 86400):
                    db.run(
                        "INSERT INTO vitals SELECT id, ?, ?, 3900 FROM boards",
                        reports.BATTERY_MV,
                        utc,
                    )
                store.add_release(week, 60 * minute, b"", store.timezone())
                for board in boards if week > 1 else ():
                    target = store.target(board.node)
                    target.manifest.number = week
                    store.set_target(board.node, target)
        with store.transaction():
            for board in boards:
                board.born, board.told = start, start + 1440 * days
                store.boards.save(board)
                store.ledger.cover(board.id, Cover.EXACT, [(board.born, board.told)])


def call(fleet: Fleet, broker: MqttBroker, member: Member, is_check: bool) -> None:
    """Leave a letter: a reading; or a daily check, with a day to replay and a status."""
    [board], manifest = (
        fleet.store.boards.of(member.post.name),
        fleet.store.target(member.post.name).manifest,
    )
    link = Wire(member, board, broker)
    link.open(b"", lambda: int(time.time()), lambda: None)
    if is_check:
        link.exchange(
            reports.period(board.told, (24, 0, reports.first_check(manifest.name())), b"", 250)
        )
    else:
        link.exchange(reports.readings_head(board.told, FORM) + reports.value((0, 0, 1000, 0, 500)))
    fields = [(reports.TOLD, board.told + (1440 if is_check else 60))]
    fields += [(reports.RELEASE, reports.release_field(manifest.number, manifest.name()))]
    link.exchange(reports.status(fields + [(reports.BATTERY_MV, 3900)] * is_check))
    link.flush()


def report_costs(first_day: Path, year: Path, url: str) -> None:
    """From the broker into the store on disk, taking turns between the two fleets."""
    with open_fleet(first_day) as young, open_fleet(year) as old:
        for name, is_check in (("reading", False), ("daily check", True)):
            seconds: tuple[list[float], list[float]] = [], []
            with at_broker(young, url) as one, at_broker(old, url) as other:
                for i in range(is_check, NODES, NODES // SAMPLES):
                    for fleet, (coordinator, broker), spent in zip(
                        (young, old), (one, other), seconds, strict=True
                    ):
                        member, before = fleet.store.member(f"n{i}"), fleet.store.ledger.cursor()
                        call(fleet, broker, member, is_check)
                        spent.append(timed(lambda: coordinator.tick(int(time.time()), [member]))[0])  # noqa: B023
                        assert fleet.store.ledger.cursor() > before
            early, late = map(median, seconds)
            show(
                f"a {name} after a year, over the first day",
                late / early,
                "about 1",
                f"{1000 * late:.1f} ms",
            )


@contextmanager
def served(folder: Path, url: str) -> Iterator[tuple[int, str]]:
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "leafcast",
        "serve",
        f"--port={port}",
        f"--fleet={folder}",
        f"--broker={url}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            show("seconds until it listens", timed(process.stdout.readline)[0])
            yield process.pid, f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def memory(folder: Path, url: str) -> None:
    """Every node checks in, while the page, the API and the metrics are asked for."""
    with served(folder, url) as (pid, page), open_fleet(folder) as fleet:
        began = time.time()
        with fleet.connect(url) as broker:
            for member in fleet.store.members().values():
                call(fleet, broker, member, True)
        waiting = True
        while waiting:
            for path in ("/", "/metrics", "/api/readings?node_id=n7", "/api/nodes"):
                answer = httpx.get(page + path, timeout=120).raise_for_status()
            since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(began - 1))
            waiting = any((each["last_contact_utc"] or "") < since for each in answer.json())
            time.sleep(2)
        show("seconds until 10,000 checks are stored and shown", time.time() - began)
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        show("the service's peak memory, MB", int(peak) / 1000, "<= 500")
        command = [
            sys.executable,
            "-m",
            "leafcast",
            "status",
            f"--fleet={folder}",
            f"--broker={url}",
        ]
        seconds, done = timed(lambda: subprocess.run(command, capture_output=True, check=True))
        show(
            "seconds for `status` beside it",
            seconds,
            "",
            done.stdout.decode().splitlines()[NODES + 2],
        )


def retraining(folder: Path, nodes: int, url: str) -> None:
    """Of a year's readings, in the process that the service starts for it."""
    shutil.rmtree(folder, ignore_errors=True)
    make(folder, 365, nodes, nodes)
    settings = folder / "fleet.toml"
    settings.write_text(settings.read_text().replace("counts = []", 'counts = ["counts.parquet"]'))
    command = [sys.executable, "-m", "leafcast", "retrain", f"--fleet={folder}", f"--broker={url}"]
    seconds, (_, code, usage) = timed(lambda: os.wait4(subprocess.Popen(command).pid, 0))
    assert not code
    show(f"retraining {nodes:,} nodes, peak MB", usage.ru_maxrss / 1000, "", f"{seconds:.0f} s")


if __name__ == "__main__":
    folders = {days: Path(sys.argv[1], f"{days}-days") for days in (1, 365)}
    for days, folder in folders.items():
        if not folder.exists():
            make(folder, days)
    with Mosquitto() as mosquitto:
        report_costs(*folders.values(), mosquitto.url)
        memory(folders[365], mosquitto.url)
        for nodes in (200, 1100):  # the second is past the limit of readings
            retraining(Path(sys.argv[1], "retraining"), nodes, mosquitto.url)
