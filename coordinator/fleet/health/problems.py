"""What can be wrong with a node, or with the service."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum


class Kind(StrEnum):
    """The kinds of problem that a node can have. Users' alert rules rely on these names."""

    OVERDUE = "overdue"
    BATTERY_LOW = "battery_low"
    BATTERY_FALLING = "battery_falling"
    STUCK = "stuck"
    UNMEASURED = "unmeasured"
    UNLIKE_NEIGHBOURS = "unlike_neighbours"
    RESETS = "resets"
    CLOCK_OFF = "clock_off"
    RELEASE_REFUSED = "release_refused"
    FIRMWARE_OUTDATED = "firmware_outdated"


class ServiceKind(StrEnum):
    """The kinds of problem that belong to the service, and to no one node."""

    BROKER_AWAY = "broker_away"
    RETRAINING_FAILED = "retraining_failed"
    RELEASE_WITHDRAWN = "release_withdrawn"
    WEBHOOK_FAILING = "webhook_failing"


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong. `detail` says what it is, and `advice` what to do."""

    kind: str
    detail: str
    advice: str


def when(utc: int) -> str:
    """Returns a UTC second as text for a message, such as `2025-05-12 08:00 UTC`."""
    return f"{datetime.fromtimestamp(utc, UTC):%Y-%m-%d %H:%M} UTC"


def how_long(seconds: float) -> str:
    """Returns a duration as text for a message, such as `3 days` or `90 minutes`."""
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length):,} {unit}"
    return f"{round(seconds)} seconds"
