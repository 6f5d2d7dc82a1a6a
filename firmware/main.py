"""Leafcast node. `leafcast flash` puts this file at the top of a board."""

import gc

if __name__ == "__main__":
    # Collecting early keeps what lasts packed together, and leaves room for an expert.
    gc.threshold(4096)  # type: ignore[attr-defined]
    from firmware.loop import run

    run()
