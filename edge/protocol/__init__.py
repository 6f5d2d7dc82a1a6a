"""The bytes between a node and its coordinator. A first byte holds the version, 2, and a kind."""

FIRMWARE = 2  # the version of the code on a node, which each status names
