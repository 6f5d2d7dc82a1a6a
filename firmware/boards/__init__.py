"""What differs between boards: the clock, sleep, the watchdog and the radio."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.parts import Sensor


class Board:
    has_radio = False
    was_reset = False  # by a power cut or the watchdog, not by sleep or a cable
    must_restart = False  # for an update's trial
    stays_awake = False  # for a sensor that needs the processor
    own_sensor: "Sensor | None" = None  # for a port with no pins
    _scratch: bytes | None = None
    drift_ppm = 0

    def now(self) -> int:
        raise NotImplementedError

    def set(self, utc: int) -> None:
        pass

    def sleep(self, seconds: int) -> None:
        """It may end in a reset instead of returning."""
        raise NotImplementedError

    def remember(self, data: bytes) -> None:
        self._scratch = data

    def recall(self) -> bytes | None:
        return self._scratch

    def hand_over(self) -> None:
        """Before a soft reset, which must not lose the time or what was remembered."""

    def make_private(self, path: str) -> None:
        """Where files have owners."""

    def calls_for_check(self) -> bool:
        return False

    def battery_mv(self) -> int:
        return 0

    def radio_on(self) -> None:
        pass

    def network_time(self) -> int | None:
        return None

    def radio_off(self) -> None:
        pass

    def serial(self, settings: "dict[str, Any]", baud: int) -> "Any":
        """The line to a modem, with `write(bytes)` and `read(wait_ms)`."""
        raise NotImplementedError

    def reset_modem(self, settings: "dict[str, Any]") -> None:
        from firmware.boards import uart

        uart.reset_modem(settings)

    def nap(self, seconds: int) -> None:
        """A sleep that keeps the memory."""
        self.sleep(seconds)

    def start_watchdog(self) -> None:
        pass

    def feed_watchdog(self) -> None:
        pass

    def stop_watchdog(self) -> None:
        pass


def this_board(config: "dict[str, Any]") -> Board:
    port: str = sys.platform
    module = __import__(
        "firmware.boards." + (port if port in ("esp32", "rp2") else "unix"), None, None, ("Port",)
    )
    board: Board = module.Port(config)
    return board
