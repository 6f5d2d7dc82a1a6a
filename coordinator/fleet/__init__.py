"""Fleets of nodes: keys, releases, the broker between, and what the nodes report."""
