"""Runs the command line as `python -m leafcast`."""

from leafcast.cli import main

main()
