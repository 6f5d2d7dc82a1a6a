"""Seeed's Wio-E5, once called LoRa-E5, with its factory firmware."""

from binascii import hexlify

from edge.protocol.lorawan import NOT_JOINED, SENT, TOO_LONG
from firmware.links.lorawan.at import AIR_MS, BUSY_SECONDS, AtModem, failure, numbers_in, utc_of

_ENDS = ("Done", "Please join", "busy", "No free channel", "No band", "error", "ERROR")


class Modem(AtModem):
    """Speaks Seeed's AT commands, in which each reply starts with its command's name."""

    baud = 9600
    prefix = b"\xff" * 4  # wakes it
    greeting = ("AT", "+AT: OK")
    busy = "busy"

    def join(self, rate: int, port: int) -> None:
        """Give the modem the region, the keys and the port of all uplinks, and try once to join."""
        settings = self.settings
        # Version 1.0.3 of LoRaWAN is the first to have the network's time.
        commands = ["LOWPOWER=AUTOON", "MODE=LWOTAA", "LW=VER,V103", "DR=" + settings["region"]]
        if settings["sub_band"]:
            commands.append(
                "CH=NUM,%d-%d" % (8 * settings["sub_band"] - 8, 8 * settings["sub_band"] - 1)
            )
        commands += [
            'ID=DevEui,"%s"' % settings["dev_eui"],
            'ID=AppEui,"%s"' % settings["join_eui"],
        ]
        commands += ['KEY=APPKEY,"%s"' % settings["app_key"], "CLASS=A", "PORT=%d" % port]
        commands += ["REPT=1", "ADR=OFF", "DR=%d" % rate] + ["ADR=ON"] * settings["adapts"]
        for command in commands:
            self.insist("AT+" + command, "+%s:" % command.split("=")[0])
        if "joined" not in self.ask("AT+JOIN=FORCE", ("Network joined", "failed") + _ENDS, AIR_MS):
            raise failure(
                "no network answers the join; check the aerial, and that the server has the device"
            )
        self.wait_for(("Done",), AIR_MS)

    def rate(self) -> int:
        """Ask for the data rate. With ADR on, the line ends in the one that the network chose."""
        found = numbers_in(self.insist("AT+DR", "+DR: DR"))
        if not found:
            raise failure("the modem garbles its data rate")
        return found[-1]

    def send(
        self, port: int, frame: bytes, wants_time: bool
    ) -> tuple[int, list[tuple[int, bytes]]]:
        """Send by AT+MSGHEX, on the port that `join` has set, and wait until it is done."""
        if wants_time:
            self.insist("AT+LW=DTR", "+LW: DTR")
        self.utc, self._was_answered = None, False
        line = self.ask('AT+MSGHEX="%s"' % hexlify(frame).decode(), _ENDS, AIR_MS)
        if not line:
            raise failure("the modem does not finish sending")
        if "Please join" in line:
            return self.outcome(NOT_JOINED)
        if "Length error" in line:  # an empty frame takes along the network's commands that wait
            self.ask("AT+MSGHEX", _ENDS, AIR_MS)
            return self.outcome(TOO_LONG)
        if "Done" not in line:
            waits = numbers_in(line) if "No band" in line else []
            return self.outcome(waits[-1] // 1000 + 1 if waits else BUSY_SECONDS)
        if wants_time and self._was_answered:  # it has no sign that the answer held the time
            self.utc = utc_of(
                *numbers_in(self.insist("AT+RTC=UTCMS", "+RTC:").split("+RTC:")[-1])[:6]
            )
        return self.outcome(SENT)

    def _notice(self, line: str) -> None:
        if '; RX: "' in line:
            self.hear(line.split("PORT: ")[1].split(";")[0], line.split('"')[-2])
        elif "RXWIN" in line:
            self._was_answered = True
