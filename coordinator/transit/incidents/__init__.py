"""Where and when journeys took clearly longer than on a usual day."""

from coordinator.transit.incidents.table import find_incidents

__all__ = ["find_incidents"]
