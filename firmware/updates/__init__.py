"""Firmware over the air. None of it is loaded until an update is offered."""

import sys


def unload() -> None:
    """Drop the updater's modules from the heap, for a board that sleeps with its memory on."""
    for name in list(sys.modules):
        if name.startswith(__name__) or name in ("edge.protocol.updates", "edge.protocol.sealing"):
            del sys.modules[name]
            package, _, own = name.rpartition(".")
            if hasattr(sys.modules.get(package), own):
                delattr(sys.modules[package], own)
