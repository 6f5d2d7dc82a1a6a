"""Leafcast node. `leafcast flash` puts this file at the top of a board."""

from firmware.loop import run

if __name__ == "__main__":
    run()
