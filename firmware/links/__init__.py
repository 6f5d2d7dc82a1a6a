"""The ways in which a node reaches its coordinator."""
