"""A silent wake of the flashed firmware on an emulated Pico: it measures, predicts and logs."""

import json
import struct
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from benchmarks.boards import default_model
from coordinator.fleet.flashing import flash_folders
from coordinator.fleet.flashing.build import Build
from coordinator.fleet.folder import SETTINGS, initialise, open_fleet
from coordinator.fleet.store import Post
from coordinator.model.model import Model
from edge import Node
from edge.log import PAGE_BYTES, RECORD_BYTES
from firmware.boards import Board
from firmware.storage import Files
from tests.stepped_pico import SteppedPico

CASES = {"new": ("hourly", "silent", 1), "old": ("everything", "surprise", 48)}  # pages of log
BARE = b"import machine\nmachine.lightsleep(1000)\n"
COUNT, HOUR, LAST_SECONDS = 500, 3600, 12
SENSOR = f"class Sensor:\n    def read(self):\n        return {COUNT}\n"


def flashed(model: Model, strategy: str, pages: int, bytecode: int) -> tuple[dict[str, bytes], int]:
    """The files of a node at a counted site, and the time at which its next reading is due.

    The emulator has no counter chip, so the sensor is a file of three lines.
    """
    lat_e6, lon_e6 = model.sites.positions[0].tolist()
    with tempfile.TemporaryDirectory() as name:
        home, node = Path(name, "fleet"), Path(name, "node")
        initialise(home, [Post("post", lat_e6, lon_e6, "S0000", {"road_class": "primary"})])
        (home / "mine.py").write_text(SENSOR)
        settings = (home / SETTINGS).read_text().replace('"i2c-counter"', '"mine.py"', 1)
        (home / SETTINGS).write_text(settings.replace('"silent"', f'"{strategy}"', 1))
        with open_fleet(home) as fleet:
            flash_folders(fleet, model, "post", node)
            build = Build(fleet, bytecode)
        due = lived(node, (2 * pages - 1) * PAGE_BYTES // RECORD_BYTES // 2)
        own = [node / "node.json", *(node / "data").iterdir()]
        files = {path.relative_to(node).as_posix(): path.read_bytes() for path in own}
    return build.boot | build.files | files, due


def lived(folder: Path, hours: int) -> int:
    """Run the node here, and leave its memory as a Pico does before a soft reset."""
    board, utc = Board(), int(time.time()) // HOUR * HOUR
    board.now = lambda: utc
    key = bytes.fromhex(json.loads((folder / "node.json").read_text())["key"])
    storage, sensor = Files(str(folder / "data"), board), SimpleNamespace(read=lambda: COUNT)
    node = Node(key, board, storage, None, sensor, lambda *_: None)
    for _ in range(hours):
        utc += node.wake()
    storage.write("handed-over", struct.pack("<q", utc - HOUR) + board.recall())
    return utc


def from_reset(pico: SteppedPico, utc: int) -> float:
    """Milliseconds from a soft reset at this time to the first sleep."""
    year, month, day, hour, minute, second, weekday = time.gmtime(utc)[:7]
    fields = year, month, day, weekday, hour, minute, second, 0
    pico.lines(f"import machine; machine.RTC().datetime({fields})")
    pico.leave_raw_repl()
    pico.heard.clear()
    start, before = pico.seconds, len(pico.sleeps)
    pico.send(b"\x04")
    pico.run_until(lambda: b"soft reboot" in pico.heard)
    with pico.unpolled():
        pico.run_until(lambda: len(pico.sleeps) > before)
    return 1000 * (pico.sleeps[before] - start)


def from_light_sleep(pico: SteppedPico, woke: float) -> float:
    """Milliseconds of the wake an hour after that one. The others only feed the watchdog."""
    pico.heard.clear()
    with pico.unpolled():
        pico.oversleep(HOUR - LAST_SECONDS - (pico.seconds - woke))
        settled = pico.seconds + LAST_SECONDS - 2  # the port's own timers catch up
        pico.run_until(lambda: b'"utc"' in pico.heard)
        slept = len(pico.sleeps)
        pico.run_until(lambda: len(pico.sleeps) > slept)
    spans = zip(pico.wakes, pico.sleeps[1:], strict=False)
    return 1000 * max(end - start for start, end in spans if start > settled)


def has_measured(pico: SteppedPico) -> bool:
    pico.run_until(lambda: b"}" in pico.heard)
    return b'"reading": %d,' % COUNT in pico.heard and b"Traceback" not in pico.heard


def measure(case: str) -> None:
    kind, strategy, pages = CASES[case]
    pico = SteppedPico()
    files, due = flashed(default_model(kind), strategy, pages, pico.mpy)
    pico.install(files | {"main.py": BARE})
    bare = from_reset(pico, due)
    pico.interrupt()
    pico.install({"main.py": files["main.py"]})
    woke = pico.seconds
    cold = from_reset(pico, due)
    assert has_measured(pico), pico.heard
    print(f"{case}: from reset {cold:.0f} ms, with a bare main.py {bare:.0f} ms", flush=True)
    warm = from_light_sleep(pico, woke)
    assert has_measured(pico), pico.heard
    print(f"{case}: from light sleep {warm:.0f} ms", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or CASES:
        measure(each)
