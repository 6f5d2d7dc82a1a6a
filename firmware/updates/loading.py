"""The first half of an update's trial: every new file loads.

It has a start of its own, as the names in a file stay on the heap for good.
"""

import gc
import sys

import recovery

from firmware.heap import TIGHT

# A port or a build may lack these, and then never uses the files of Leafcast's that need them.
_OPTIONAL = ("machine", "network", "esp32", "rp2", "ulab")
_CHOSEN_BY_PORT = ("firmware.boards.", "edge.expert.kernel.", "edge.expert.viper")


def run() -> str:
    """Import each new module, and return the verdict: "pass", or "error" and the reason."""
    gc.threshold(TIGHT)  # type: ignore[attr-defined]
    for name in recovery.new_modules():
        recovery.feed_watchdog()
        _make_room()
        try:
            __import__(name)
        except Exception as error:
            if not _is_for_another_build(name, error):
                reason = recovery.describe(error)
                is_named = name.replace(".", "/") in reason
                return "error " + (reason if is_named else name + ": " + reason)
    return "pass"


def _make_room() -> None:
    """Unload modules if the heap is half full, as it need not hold all files at once."""
    gc.collect()
    if gc.mem_free() < gc.mem_alloc():  # type: ignore[attr-defined]
        for name in list(sys.modules):
            if name.split(".")[0] in ("edge", "firmware") and name != __name__:
                # Emptied, or one stale pointer to a package would keep all its modules.
                sys.modules.pop(name).__dict__.clear()


def _is_for_another_build(name: str, error: Exception) -> bool:
    """Return whether the module failed only for being meant for another build, or more room."""
    if not any(name.startswith(each) for each in _CHOSEN_BY_PORT):
        return False
    if isinstance(error, MemoryError):  # an ESP32 frees no machine code; Expert does without it
        return name.startswith("edge.expert.viper")
    if isinstance(error, ImportError):
        return str(error) in ["no module named '%s'" % each for each in _OPTIONAL]
    return str(error) == "invalid micropython decorator"  # viper, with no native emitter
