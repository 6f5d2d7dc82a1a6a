"""A node's link through a LoRaWAN modem on a serial line. Each kind of modem has a module here."""

from edge.protocol.lorawan import Lorawan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from firmware.boards import Board


def make_link(config: "dict[str, Any]", board: "Board") -> Lorawan:
    """Return a LoRaWAN link through the kind of modem that node.json names."""
    settings = config["lorawan"]
    module = __import__(__name__ + "." + settings["modem"].replace("-", "_"), None, None, ("",))
    return Lorawan(
        module.Modem(settings, board),
        (config["board"], config["rehearsal"]),
        settings["rates"],
        settings["join_rates"],
        settings["daily_ms"],
    )
