"""Leafcast node. `leafcast flash` puts this file at the top of a board; no update replaces it."""

import gc
import os

if __name__ == "__main__":
    # Collecting early keeps what lasts packed together, and leaves room for an expert.
    gc.threshold(4096)  # type: ignore[attr-defined]
    # After a power cut in a rename, littlefs hides the next file by name until something is
    # written or removed. No name that is ever renamed sorts just before this file's.
    try:
        os.remove("no such file")
    except OSError:
        pass
    if [name for name in os.listdir() if name.startswith("swap.")]:
        __import__("recovery").settle()
    from firmware.loop import run

    run()  # until an update is ready
    __import__("recovery").restart()
