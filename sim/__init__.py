"""A city of nodes on simpy: what a fleet would cost in accuracy, bytes and battery."""
