"""What differs between boards: the clock, sleep, the watchdog and the radio."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.parts import Sensor


class Board:
    """All that the firmware asks of hardware. It is also the node's clock.

    Each port's module has a `Port`, which overrides what its hardware has.
    """

    has_radio = False
    was_reset = False  # by a power cut or the watchdog, not by sleep or a cable
    must_restart = False  # for an update's trial
    stays_awake = False  # for a sensor that needs the processor
    own_sensor: "Sensor | None" = None  # for a port with no pins
    _scratch: bytes | None = None
    drift_ppm = 0

    def now(self) -> int:
        """Return UTC seconds since 1970. A clock that was never set counts up from near 0."""
        raise NotImplementedError

    def set(self, utc: int) -> None:
        """Set the clock to UTC seconds since 1970, where the port may."""

    def sleep(self, seconds: int) -> None:
        """Sleep until the next wake. It may end in a reset instead of returning."""
        raise NotImplementedError

    def remember(self, data: bytes) -> None:
        """Keep up to 2 KB through sleep, without writing to flash."""
        self._scratch = data

    def recall(self) -> bytes | None:
        """Return what was last remembered, or None if it is lost."""
        return self._scratch

    def hand_over(self) -> None:
        """Prepare for a soft reset, which must not lose the time or what was remembered."""

    def make_private(self, path: str) -> None:
        """Let only its owner read a file, on a port where files have owners."""

    def calls_for_check(self) -> bool:
        """Return whether this wake should contact the coordinator, due or not."""
        return False

    def battery_mv(self) -> int:
        """Return the battery's millivolts, or 0 if they are not measured."""
        return 0

    def radio_on(self) -> None:
        """Switch the Wi-Fi on and join it, or raise OSError."""

    def network_time(self) -> int | None:
        """Return UTC seconds from a time server, or None if none answers."""
        return None

    def radio_off(self) -> None:
        """Switch the Wi-Fi off, so that it draws no current."""

    def serial(self, settings: "dict[str, Any]", baud: int) -> "Any":
        """Open the line to a modem, which has `write(bytes)` and `read(wait_ms)`."""
        raise NotImplementedError

    def reset_modem(self, settings: "dict[str, Any]") -> None:
        """Restart the modem by its reset pin, if the settings name one."""
        from firmware.boards import uart

        uart.reset_modem(settings)

    def nap(self, seconds: int) -> None:
        """Sleep within a wake, keeping the memory."""
        self.sleep(seconds)

    def start_watchdog(self) -> None:
        """From now on, reset the board unless `feed_watchdog` is called often."""

    def feed_watchdog(self) -> None:
        """Show that the program has not hung, which puts off the watchdog's reset."""

    def stop_watchdog(self) -> None:
        """Keep the watchdog from resetting a board whose program has stopped."""


def this_board(config: "dict[str, Any]") -> Board:
    """Return the board that this code runs on, set up by the content of node.json."""
    port: str = sys.platform
    module = __import__(
        "firmware.boards." + (port if port in ("esp32", "rp2") else "unix"), None, None, ("Port",)
    )
    board: Board = module.Port(config)
    return board
