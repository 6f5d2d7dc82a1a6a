"""From fleet.toml's [reporting] and a model's quantity, the settings that one node runs by."""

import math
from binascii import crc32

from coordinator.errors import InputError
from coordinator.fleet.settings import Reporting
from coordinator.model.quantity import Quantity
from edge.protocol.manifest import Settings
from edge.units import MAX_READING

_NOISES_TO_A_TOLERANCE = 2  # about as strict as GEH 5 is on real counts


def is_level(reporting: Reporting, quantity: Quantity) -> bool:
    """Returns whether readings are levels, not counts. The settings overrule the model."""
    if reporting.quantity:
        return reporting.quantity == "level"
    return not (quantity.is_count or reporting.value_minutes)


def delay_seconds(reporting: Reporting, interval_minutes: int, node: str) -> int:
    """Returns the seconds from the end of an interval to this node's call, fixed by its name."""
    return crc32(node.encode()) % (min(reporting.spread_seconds, 20 * interval_minutes) + 1)


def node_settings(
    reporting: Reporting,
    quantity: Quantity,
    interval_minutes: int,
    value_minutes: int,
    phase_seconds: int,
    node: str,
    strategy: str,
) -> Settings:
    """Returns the reporting settings that one node's manifest carries."""
    decimals, tolerance = 0, round(reporting.tolerance_geh * 10)
    if level := is_level(reporting, quantity):
        step = reporting.resolution
        decimals = -round(math.log10(step)) if step else quantity.decimals
        units = reporting.tolerance or _NOISES_TO_A_TOLERANCE * quantity.noise
        tolerance = min(max(math.ceil(round(units * 10.0**decimals, 6)), 1), MAX_READING)
    elif reporting.tolerance or reporting.resolution not in (None, 1):
        raise InputError(
            "reporting.tolerance and resolution are for levels, and these are counts; "
            'use tolerance_geh, or set reporting.quantity = "level"'
        )
    return Settings(
        strategy,
        tolerance,
        level,
        decimals,
        interval_minutes,
        value_minutes,
        phase_seconds,
        max(1, round(reporting.check_minutes * 60)),
        delay_seconds(reporting, interval_minutes, node),
    )
