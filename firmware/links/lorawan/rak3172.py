"""The RAK3172, with RUI3 firmware 4.0.4 or later."""

from binascii import hexlify

from edge.protocol.lorawan import NOT_JOINED, SENT, TOO_LONG
from firmware.links.lorawan.at import (
    AIR_MS,
    BUSY_SECONDS,
    REPLY_MS,
    AtModem,
    failure,
    numbers_in,
    utc_of,
)

_BANDS = {"IN865": 3, "EU868": 4, "US915": 5, "AU915": 6, "KR920": 7, "AS923": 8}
_BANNER, _DONE, _NO_SESSION = "Current Work Mode", "+EVT:TX_DONE", "AT_NO_NETWORK_JOINED"
_FAILURES = ("_ERROR", "_NOT_FOUND", "_NO_SUPPORT", _NO_SESSION, _BANNER)
_BOOT_MS = 5000


class Modem(AtModem):
    """Speaks RUI3's AT commands, in which downlinks and the ends of uplinks come as events."""

    baud = 115_200
    greeting = ("AT+NWM=?", "AT+NWM=")
    busy = "AT_BUSY"

    def join(self, rate: int, port: int) -> None:
        """Put the modem in LoRaWAN mode, give it the region and keys, and try once to join."""
        settings = self.settings
        if self._query("NWM") != [1]:
            self.ask("AT+NWM=1", (_BANNER,), _BOOT_MS)  # it restarts
            self.wake()
        commands = ["NJM=1", "BAND=%d" % _BANDS[settings["region"]], "CLASS=A", "CFM=0", "LPM=1"]
        if settings["sub_band"]:
            commands.append("MASK=%04X" % (1 << settings["sub_band"] - 1))
        commands += ["DEVEUI=" + settings["dev_eui"], "APPEUI=" + settings["join_eui"]]
        commands += ["APPKEY=" + settings["app_key"], "ADR=0", "DR=%d" % rate]
        for command in commands + ["ADR=1"] * settings["adapts"]:
            self.insist("AT+" + command, "OK")
        if "+EVT:JOINED" not in self.ask("AT+JOIN=1:0:8:0", ("+EVT:JOIN",) + _FAILURES, AIR_MS):
            raise failure(
                "no network answers the join; check the aerial, and that the server has the device"
            )

    def rate(self) -> int:
        """Ask the modem for its present data rate."""
        return self._query("DR")[0]

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        """Send by AT+SEND and wait for TX_DONE; then read the clock, if the network has set it."""
        self.utc, self._is_timed, self._restricted = None, False, 0
        line = self.ask("AT+TIMEREQ=1", ("OK",) + _FAILURES) if wants_time else "OK"
        if "OK" in line:
            command = "AT+SEND=%d:%s" % (port, hexlify(frame).decode())
            line = self.ask(command, ("OK",) + _FAILURES)
            if line.endswith("OK") or not line:
                line = self.wait_for((_DONE,) + _FAILURES, AIR_MS)
        if _NO_SESSION in line or _BANNER in line or "_NO_SUPPORT" in line:
            return self.outcome(NOT_JOINED)
        if "AT_PARAM" in line:  # it sends an empty frame, with the network's commands that wait
            self.wait_for((_DONE,), AIR_MS)
        elif not line:
            raise failure("the modem does not finish sending")
        elif _DONE not in line:
            return self.outcome(self._restricted or BUSY_SECONDS)
        self.rate()  # what was received is printed after TX_DONE, and so before this reply
        if self._is_timed and len(fields := self._query("LTIME")) == 6:
            self.utc = utc_of(fields[5], fields[3], fields[4], *fields[:3])
        return self.outcome(SENT if _DONE in line else TOO_LONG)

    def _query(self, name: str) -> list[int]:
        """Return a setting's numbers. The modem may echo the question, which starts alike."""
        mark = "AT+%s=" % name
        for _ in range(2):
            line = self.insist(mark + "?", mark)
            line = self.wait_for((mark,), REPLY_MS) if line.endswith("?") else line
            if found := numbers_in(line.split(mark)[-1]):
                self.wait_for(("OK",), REPLY_MS)
                return found
        raise failure("the modem garbles its answer to " + mark)

    def _notice(self, line: str) -> None:
        if "+EVT:RX_" in line:
            self.hear(*line.split(":")[-2:])
        elif "+EVT:TIMEREQ_OK" in line:
            self._is_timed = True
        elif "Restricted_Wait" in line:
            self._restricted = numbers_in(line)[-1] // 1000 + 1
