"""Leafcast node. `leafcast flash` puts this file at the top of a board; no update replaces it."""

import gc
import os

if __name__ == "__main__":
    # Collecting early keeps what lasts packed together, and leaves room for an expert.
    gc.threshold(4096)  # type: ignore[attr-defined]
    if [name for name in os.listdir() if name.startswith("swap.")]:
        __import__("recovery").settle()
    from firmware.loop import run

    run()  # until an update is ready
    __import__("recovery").restart()
