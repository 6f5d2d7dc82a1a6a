"""Logs 15-minute readings on MicroPython's littlefs, in a flash chip the size of a Pico W's."""

import json
import os
import sys

import vfs

from edge.log import Log, make_form
from edge.state import State
from firmware.boards import Board
from firmware.storage import Files

BLOCK, BLOCKS = 4096, 212
FORM = make_form(15, 0, False)


class Flash:
    """After `left` operations its power is cut, in the middle of one."""

    def __init__(self):
        self.data = bytearray(BLOCK * BLOCKS)
        self.erases = [0] * BLOCKS
        self.left = 10**9

    def readblocks(self, block, buffer, offset=0):
        at = block * BLOCK + offset
        buffer[:] = memoryview(self.data)[at : at + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        self.left -= 1
        if self.left >= 0:
            at, size = block * BLOCK + offset, len(buffer) if self.left else len(buffer) // 2
            self.data[at : at + size] = buffer[:size]
        return 0 if self.left > 0 else -5

    def ioctl(self, operation, block):
        if operation == 6:
            self.erases[block] += 1
            return self.writeblocks(block, b"\xff" * BLOCK)
        return {4: BLOCKS, 5: BLOCK}.get(operation, 0)


def mounted(flash):
    if "flash" in mounts:
        vfs.umount("/flash")
    mounts.add("flash")
    vfs.mount(vfs.VfsLfs2(flash, progsize=256), "/flash")
    storage = Files("/flash/data", Board())
    return Log(storage, State(storage))


def formatted(flash):
    flash.left = 10**9
    vfs.VfsLfs2.mkfs(flash, progsize=256)
    log = mounted(flash)
    os.mkdir("/flash/data")
    return log


def reading(i):
    return 15 * (i + 1), 0, 1000, FORM, i * 7 % 1000


def year(flash):
    log = formatted(flash)
    for i in range(365 * 96):
        log.add(reading(i))
    held = sum(1 for _ in mounted(flash).between(0, 2**32))
    return {"days_held": held / 96, "most_erases": max(flash.erases)}


def cuts(flash):
    """Around the turn of a page."""
    found = {"tried": 0, "wrong": 0, "most_lost": 0}
    for operations in range(1, 150):
        log, count = formatted(flash), 0
        while flash.left > 0:
            if count == 240:
                flash.left = operations
            log.add(reading(count))
            count += 1
        flash.left = 10**9
        log = mounted(flash)
        for i in range(count, count + 8):
            log.add(reading(i))
        held = list(mounted(flash).between(0, 2**32))
        found["tried"] += 1
        found["wrong"] += sum(each != reading(each[0] // 15 - 1) for each in held)
        found["most_lost"] = max(found["most_lost"], count + 8 - len(held))
    return found


mounts = set()
print(json.dumps({"year": year, "cuts": cuts}[sys.argv[1]](Flash())))
