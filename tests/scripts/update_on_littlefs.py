"""Takes an update on MicroPython's littlefs, with the power cut at each block operation in turn.

    update_on_littlefs.py FOLDER MESSAGES.json cuts|full

FOLDER is a flashed node, whose own main.py is run at each start. Only the broker is a stand-in.
"""

import builtins
import gc
import json
import os
import sys
from binascii import unhexlify
from hashlib import sha256

import vfs

BLOCK, BLOCKS = 4096, 212  # a Pico W's
UTC = 1_800_000_000


class Restart(BaseException):
    pass


class Stopping:
    """In place of the node's own loop."""

    run = sys.exit


class Flash:
    """While it records, it keeps what a cut in the middle of each operation would have left."""

    def __init__(self):
        self.blocks = [b"\xff" * BLOCK] * BLOCKS
        self.cuts = None

    def readblocks(self, block, buffer, offset=0):
        buffer[:] = memoryview(self.blocks[block])[offset : offset + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        old = self.blocks[block]
        for size in (len(buffer) // 2, len(buffer)):
            self.blocks[block] = old[:offset] + bytes(buffer[:size]) + old[offset + size :]
            if self.cuts is not None:
                self.cuts.append(self.blocks[:])

    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\xff" * BLOCK)
        return {4: BLOCKS, 5: BLOCK}.get(operation, 0)


def mount(blocks=None):
    if mounts:
        vfs.umount("/flash")
    flash.blocks = (blocks or flash.blocks)[:]
    vfs.mount(vfs.VfsLfs2(flash, progsize=256, readsize=256), "/flash")
    mounts.add("flash")
    os.chdir("/flash")


def walk(folder):
    for name, kind, *_ in sorted(os.ilistdir(folder)):
        if kind == 0x4000:
            yield from walk(folder + "/" + name)
        else:
            yield folder + "/" + name


def read(path):
    with open(path, "rb") as file:
        return file.read()


def fingerprint():
    """Of all that the node runs, and of its release and log."""
    found = sha256()
    for path in walk("."):
        if not path.startswith("./update/") and path[7:] not in ("state", "attempt", "unfinished"):
            found.update(path.encode() + read(path))
    return found.digest()


def restart():
    raise Restart


def stand_in(link):
    link.publish = lambda self, topic, payload: None
    link.retained = lambda self, topic, limit: messages.get(topic)


def start():
    """One run of main.py, from an empty memory. Returns whether it asked for another."""
    sys.modules.clear()
    os.putenv("LEAFCAST_MEMORY", "")
    try:
        exec(read("main.py"), {"__name__": "__main__"})
    except Restart:
        return True
    except SystemExit:
        return False


def importing(name, *arguments):
    gc.threshold(-1)  # main.py's would have this large heap searched at every step
    module = real_import(name, *arguments)
    if name == "firmware.links.mqtt":
        stand_in(sys.modules[name].MqttLink)
    if name == "firmware.boards.unix":
        laptop = sys.modules[name].Laptop
        laptop.now, laptop.make_private = lambda self: UTC, lambda self, path: None
    if name == "recovery":
        module.restart, module._limit_time = restart, lambda: None
    return module


def once():
    while start():
        pass


def recorded(step):
    flash.cuts = []
    step()
    found, flash.cuts = flash.cuts, None
    return found


def settled():
    """The files as main.py leaves them before it runs any; None if their trial is to come."""
    if "swap.ready" in os.listdir() or "swap.loaded" in os.listdir():
        return None
    sys.modules.clear()
    sys.modules["firmware"] = sys.modules["firmware.loop"] = Stopping
    try:
        exec(read("main.py"), {"__name__": "__main__"})
    except SystemExit:
        return fingerprint()


def leftovers():
    paths = [
        path for folder in ("data", "update") if folder in os.listdir() for path in walk(folder)
    ]
    return repr((os.listdir(), [(path, sha256(read(path)).digest()) for path in paths]))


def cuts():
    old = fingerprint()
    states = recorded(once)
    end, outcome = fingerprint(), list(said)
    found = {"cuts": len(states), "mixed": 0, "astray": 0, "went_back": 0, "is_new": end != old}
    seen = set()
    for blocks in states:
        mount(blocks)
        found["went_back"] += "swap.trial" in os.listdir()
        found["mixed"] += settled() not in (old, end, None)
        if (left := leftovers()) not in seen:  # most cuts leave the same as the one before
            seen.add(left)
            once()
            once()
            found["astray"] += fingerprint() != end
    return found | {"said": outcome, "resumed": len(seen)}


def full():
    """With less and less room."""
    found, blocks, old = [], flash.blocks[:], fingerprint()
    for free in (4, 12, 20, 24):
        mount(blocks)
        with open("update-filler", "wb") as file:
            while os.statvfs(".")[4] > free:
                file.write(bytes(BLOCK // 2))
                file.flush()
        del said[:]
        once()
        os.remove("update-filler")
        found.append([fingerprint() == old, said[-1]])
    return found


folder, messages, case = sys.argv[1:]
messages = {topic: unhexlify(data) for topic, data in json.loads(read(messages)).items()}
files = {path[len(folder) + 1 :]: read(path) for path in walk(folder)}
flash, mounts, said = Flash(), set(), []
vfs.VfsLfs2.mkfs(flash, progsize=256, readsize=256)
mount()
for path, data in files.items():
    for at in [at for at, letter in enumerate(path) if letter == "/"]:
        if path[:at].split("/")[-1] not in os.listdir(path[:at].rpartition("/")[0] or "."):
            os.mkdir(path[:at])
    with open(path, "wb") as file:
        file.write(data)
real_import, real_print = builtins.__import__, print
builtins.__import__ = importing
builtins.print = lambda *words: words[0].startswith("update:") and said.append(" ".join(words))
sys.path[:], sys.argv[1:] = [""], ["--once"]
real_print(json.dumps({"cuts": cuts, "full": full}[case]()))
