"""Swaps an update in, has it tried, and swaps it out again unless it passes.

Like main.py it lies at the top of a board, needs no other file, and is never updated. The name of
the journal is the only state. Each step is a rename, and may be repeated after a power cut.
"""

import io
import os
import sys
import time

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# A journal is a line with its version, and then lines of a path, its new file and a place for its
# old one. "-" stands for none.
_VERSION = "2"
_READY, _TRIAL, _LOADED, _PASSED = "swap.ready", "swap.trial", "swap.loaded", "swap.passed"
_FOLDER, _VERDICT = "update", "update/verdict"
_WATCHDOG_MS = {"rp2": 8300, "esp32": 60_000}.get(sys.platform)  # as in an ordinary wake
_BOARD_TRIAL_MS = 300_000
_UNIX_TRIAL_SECONDS = "20"
_timers: list[object] = []  # or it would be collected


def settle() -> None:
    """Finish or undo an update that is under way; return once the right files are in place."""
    if _exists(_READY):
        _try_half(_READY, "loading", _LOADED)
    if _exists(_LOADED):
        _try_half(_LOADED, "waking", _PASSED)
    if _exists(_TRIAL):
        _go_back()
    if _exists(_PASSED):
        for name in os.listdir(_FOLDER):
            feed_watchdog()
            os.remove(_FOLDER + "/" + name)
        os.remove(_PASSED)
        print("update: passed")
    del sys.modules[__name__]


def restart() -> None:
    """Start anew with an empty heap. A board keeps its clock; on Unix the process is replaced."""
    if _WATCHDOG_MS:
        machine.soft_reset()
    import struct

    import ffi
    import uctypes

    try:
        with open("/proc/self/cmdline") as file:  # unlike sys.argv, it has the heap's size
            words = file.read().split("\0")[:-1]
    except OSError:
        words = [sys.executable or "micropython"] + sys.argv
    texts = [word.encode() + b"\0" for word in words]
    pointers = b"".join([struct.pack("P", uctypes.addressof(text)) for text in texts])
    ffi.open(None).func("i", "execvp", "sP")(words[0], pointers + struct.pack("P", 0))
    raise OSError("cannot restart")


def feed_watchdog() -> None:
    """Put off the watchdog's reset, and start the watchdog if it is not running."""
    if _WATCHDOG_MS:
        machine.WDT(timeout=_WATCHDOG_MS).feed()


def describe(error: BaseException) -> str:
    """Return an error as one line, with the place where it was raised."""
    text = io.StringIO()
    sys.print_exception(error, text)  # type: ignore[attr-defined]
    lines = text.getvalue().strip().split("\n")
    places = [line[7:].replace('"', "") for line in lines if line.startswith('  File "')]
    place = places[-1].split(", in ")[0].replace(os.getcwd() + "/", "") if places else ""
    return "%s (%s)" % (lines[-1], place) if place else lines[-1]


def new_modules() -> "Iterator[str]":
    """Yield the name of each module that the update on trial has brought."""
    for path, new, _ in _moves():
        if new != "-" and path.endswith("py"):
            yield path.rpartition(".")[0].replace("/__init__", "").replace("/", ".")


def _try_half(journal: str, module: str, if_passed: str) -> None:
    """Run one half of the trial, record how it went, and restart."""
    os.rename(journal, _TRIAL)  # from here on, every start goes back
    try:
        feed_watchdog()
        if journal == _READY:
            _swap_in()
        _limit_time()
        verdict = __import__("firmware.updates." + module, None, None, ("",)).run()
    except (Exception, SystemExit) as error:
        sys.modules.clear()  # it may be a MemoryError
        verdict = "error " + describe(error)
    if verdict == "pass":
        os.rename(_TRIAL, if_passed)
    else:
        _note(verdict)
    restart()


def _swap_in() -> None:
    for path, new, old in _moves():
        if old != "-":
            _move(path, old)
        if new != "-":
            _move(new, path)
        _prune(path)
    print("update: on trial")


def _go_back() -> None:
    """Put the old files back, from any point of a swap in or out."""
    if _WATCHDOG_MS and machine.reset_cause() == machine.WDT_RESET:
        _note("hang")
    for path, new, old in _moves():
        # A staged file may have been lost, and then nothing has taken the old one's place.
        if new != "-" and not _exists(new) and (old == "-" or _exists(old)) and _exists(path):
            _move(path, new)  # kept, so that another try fetches nothing
        if old != "-" and _exists(old):
            _move(old, path)
        _prune(path)
    os.remove(_TRIAL)
    print("update: went back")


def _limit_time() -> None:
    """End the trial if it overruns: a watchdog misses a loop that feeds it, and Unix has none."""
    if _WATCHDOG_MS:
        timer: Any = machine.Timer(0 if sys.platform == "esp32" else -1)
        timer.init(mode=timer.ONE_SHOT, period=_BOARD_TRIAL_MS, callback=_end_hang)
        _timers.append(timer)
        return
    import _thread

    def watch(ms: int) -> None:
        # It must not allocate: a collection signals the other thread, and kills it as it restarts.
        start = time.ticks_ms()  # type: ignore[attr-defined]
        while time.ticks_diff(time.ticks_ms(), start) < ms:  # type: ignore[attr-defined]
            time.sleep_ms(200)  # type: ignore[attr-defined]
        _end_hang(None)

    seconds = float(os.getenv("LEAFCAST_TRIAL_SECONDS") or _UNIX_TRIAL_SECONDS)
    _thread.start_new_thread(watch, (int(1000 * seconds),))


def _end_hang(timer: object) -> None:
    _note("hang")
    (machine.reset if _WATCHDOG_MS else restart)()


def _note(verdict: str) -> None:
    """Keep the verdict for the old firmware to report. Going back does not depend on it."""
    try:
        if not _exists(_VERDICT):
            with open(_VERDICT, "w") as file:
                file.write(verdict)
            print("update:", verdict)
    except OSError:
        pass


def _moves() -> "Iterator[list[str]]":
    with open(_TRIAL) as file:
        if file.readline().strip() == _VERSION:
            while line := file.readline():
                yield line.split()


def _move(source: str, target: str) -> None:
    feed_watchdog()
    parts = target.split("/")
    for depth in range(1, len(parts)):
        if not _exists(folder := "/".join(parts[:depth])):
            os.mkdir(folder)
    os.rename(source, target)


def _prune(path: str) -> None:
    """Remove the empty folders above a path, as each would hide a module of its name."""
    while path := path.rpartition("/")[0]:
        try:
            os.rmdir(path)
        except OSError:
            pass


def _exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True
