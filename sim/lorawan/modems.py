"""The AT commands of the RAK3172 and the Wio-E5, as far as the firmware uses them."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from edge.protocol.lorawan import NOT_JOINED, SENT, TOO_LONG
from sim.lorawan.device import Device

_HEX = "[0-9A-Fa-f]"
_EUI, _KEY, _FRAME = f"{_HEX}{{16}}", f"{_HEX}{{32}}", f"(?:{_HEX}{{2}})"
# Whether the network has a device of this EUI and key, in this region and sub-band.
Admits = Callable[[str, str, str, int], bool]


class EmulatedModem:
    """A modem's serial interface in front of a `Device`. A subclass has the commands.

    It answers at once. `settings` outlast a reset, and the session does not.
    """

    def __init__(self, device: Device, admits: Admits) -> None:
        self.device, self._admits = device, admits
        self.settings: dict[str, str] = {}
        self._typed = b""
        self._wants_time = False

    def answer(self, data: bytes) -> bytes:
        """Takes bytes from the board, and returns the replies to the lines they complete."""
        *lines, self._typed = re.split(rb"[\r\n]", self._typed + data)
        return b"".join(self._replies(line) for line in lines if line)

    def reset(self) -> bytes:
        """Restarts the modem, which ends its session, and returns what it prints then."""
        self.device.session.address, self._typed, self._wants_time = "", b"", False
        return b""

    def _replies(self, line: bytes) -> bytes:
        raise NotImplementedError

    def _join(self, eui: str, key: str, region: str, sub_band: int) -> bool:
        self.device.session.address = ""
        if not self._admits(eui.lower(), key.lower(), region, sub_band):
            return False
        self.device.eui = eui.lower()
        try:
            self.device.join(int(self.settings.get("DR", 0)))
        except OSError:
            return False
        return True

    def _send(self, port: int, in_hex: str) -> tuple[int, list[tuple[int, bytes]]]:
        outcome, heard = self.device.send(port, bytes.fromhex(in_hex), self._wants_time)
        self._wants_time &= outcome != SENT
        if outcome == SENT and self.device.time():
            self.settings["has time"] = "1"
        return outcome, heard

    def _clock(self, unset: datetime) -> datetime:
        is_set = "has time" in self.settings
        return datetime.fromtimestamp(self.device.around.now(), UTC) if is_set else unset


class Rak3172(EmulatedModem):
    """RAKwireless's RAK3172, which replies with `OK` or an error, and then `+EVT:` lines."""

    _BANDS = ("EU433", "CN470", "RU864", "IN865", "EU868", "US915", "AU915", "KR920", "AS923")
    _VALUES = (
        *[(name, "[01]") for name in ("NJM", "CFM", "ADR", "LPM")],
        *[("BAND", "[0-8]"), ("CLASS", "[ABC]"), ("DR", "[0-6]"), ("MASK", f"{_HEX}{{4}}")],
        *[("DEVEUI", _EUI), ("APPEUI", _EUI), ("APPKEY", _KEY)],
    )

    def reset(self) -> bytes:
        """Restarts the modem, and returns its banner, which names its mode."""
        mode = "LoRaWAN" if self.settings.get("NWM", "1") == "1" else "LoRa P2P"
        banner = f"RAKwireless RAK3172\r\n{'-' * 20}\r\nCurrent Work Mode: {mode}.\r\n"
        return super().reset() + banner.encode()

    def _replies(self, line: bytes) -> bytes:
        name, _, value = line.decode("latin-1").removeprefix("AT+").partition("=")
        if name == "NWM" and value in ("0", "1"):
            self.settings[name] = value
            return b"OK" + self.reset()
        return "".join(f"{each}\r\n" for each in self._lines(name, value)).encode()

    def _lines(self, name: str, value: str) -> Iterator[str]:
        settings, session = self.settings, self.device.session
        region = self._BANDS[int(settings.get("BAND", 4))]
        if (name, value) == ("NWM", "?"):
            yield from (f"AT+NWM={settings.get('NWM', 1)}", "OK")
        elif settings.get("NWM") == "0":
            yield "AT_MODE_NO_SUPPORT"
        elif (name, value) == ("DR", "?"):
            yield from (f"AT+DR={session.rate}", "OK")
        elif (name, value) == ("LTIME", "?"):
            yield from (f"AT+LTIME={self._clock(datetime(1970, 1, 1)):%Hh%Mm%Ss on %m/%d/%Y}", "OK")
        elif name in (values := dict(self._VALUES)):
            is_valid = re.fullmatch(values[name], value) and (name != "MASK" or region[2:] == "915")
            settings |= {name: value} if is_valid else {}
            yield "OK" if is_valid else "AT_PARAM_ERROR"
        elif name == "JOIN":
            keys = settings.get("DEVEUI", ""), settings.get("APPKEY", "")
            sub_band = int(settings.get("MASK", "0"), 16).bit_length()
            is_joined = settings.get("NJM") == "1" and self._join(*keys, region, sub_band)
            yield from ("OK", "+EVT:JOINED" if is_joined else "+EVT:JOIN_FAILED_RX_TIMEOUT")
        elif name == "TIMEREQ":
            self._wants_time = bool(session.address)
            yield "OK" if session.address else "AT_NO_NETWORK_JOINED"
        elif name == "SEND":
            found = re.fullmatch(rf"(\d+):({_FRAME}+)", value)
            yield from self._sent(int(found[1]), found[2]) if found else ["AT_PARAM_ERROR"]
        else:
            yield "AT_COMMAND_NOT_FOUND"

    def _sent(self, port: int, in_hex: str) -> Iterator[str]:
        wanted_time = self._wants_time
        outcome, heard = self._send(port, in_hex)
        if outcome == NOT_JOINED:
            yield "AT_NO_NETWORK_JOINED"
        elif outcome > SENT:
            yield from (f"Restricted_Wait_{1000 * outcome}_ms", "AT_BUSY_ERROR")
        else:
            yield from ("AT_PARAM_ERROR" if outcome == TOO_LONG else "OK", "+EVT:TX_DONE")
            if wanted_time and outcome == SENT:
                yield "+EVT:TIMEREQ_OK" if self.device.time() else "+EVT:TIMEREQ_FAILED"
            yield from (f"+EVT:RX_1:-90:5:UNICAST:{to}:{data.hex()}" for to, data in heard)


class WioE5(EmulatedModem):
    """Seeed's Wio-E5, which replies with `+NAME:` lines, and must be woken if it dozes."""

    _WAKE = b"\xff" * 4
    _VALUES = (
        *[("MODE", "LWOTAA|LWABP"), ("CLASS", "[ABC]"), ("ADR", "ON|OFF"), ("REPT", r"\d+")],
        *[("PORT", r"\d+"), ("CH", r"NUM,\d+-\d+"), ("LOWPOWER", "AUTOON|AUTOOFF")],
        *[("ID", f'(DevEui|AppEui),"{_EUI}"'), ("KEY", f'(APPKEY),"{_KEY}"')],
        ("LW", "(VER),V10[23]"),
    )

    def _replies(self, line: bytes) -> bytes:
        if self._dozes() and not line.startswith(self._WAKE):
            return b""
        name, _, value = line.lstrip(b"\xff").decode("latin-1").removeprefix("AT+").partition("=")
        lines = [f"+{name}: {each}\r\n".encode("latin-1") for each in self._lines(name, value)]
        return b"".join(self._WAKE * self._dozes() + each for each in lines)

    def _dozes(self) -> bool:
        return self.settings.get("LOWPOWER") == "AUTOON"

    def _lines(self, name: str, value: str) -> Iterator[str]:
        settings = self.settings
        if name == "AT":
            yield "OK"
        elif name == "DR":
            yield from self._rate(value)
        elif (name, value) == ("LW", "DTR"):
            self._wants_time = True
            yield "DTR"
        elif (name, value) == ("RTC", "UTCMS"):
            yield f"{self._clock(datetime(2000, 1, 1)):%Y-%m-%d %H:%M:%S}.000"
        elif name in (values := dict(self._VALUES)):
            if found := re.fullmatch(values[name], value):
                settings[found[1] if found.groups() else name] = value.split(",")[-1].strip('"')
            yield value.replace('"', "").replace(",", ", ") if found else "ERROR(-1)"
        elif name == "JOIN":
            keys = (
                settings.get("DevEui", ""),
                settings.get("APPKEY", ""),
                settings.get("region", ""),
            )
            sub_band = int(settings.get("CH", "-1").rpartition("-")[0] or -8) // 8 + 1
            is_joined = settings.get("MODE") == "LWOTAA" and self._join(*keys, sub_band)
            yield from ("Start", "NORMAL", "Network joined" if is_joined else "Join failed", "Done")
        elif name == "MSGHEX":
            found = re.fullmatch(f'(?:"({_FRAME}*)")?', value)
            yield from self._sent(found[1] or "") if found else ["ERROR(-1)"]
        else:
            yield "ERROR(-10)"

    def _rate(self, value: str) -> Iterator[str]:
        settings = self.settings
        if value and not value.isdigit():
            settings["region"] = value
            yield value
            return
        settings["DR"] = value or settings.get("DR", "0")
        number = int(value) if value else self.device.rate()
        adapts = settings.get("ADR") == "ON"
        yield f"DR{settings['DR']} (ADR DR{number})" if adapts else f"DR{number}"
        rate = self.device.band.rates[min(number, len(self.device.band.rates) - 1)]
        yield f"{settings.get('region', 'EU868')} DR{number}  SF{rate.factor}  BW{rate.khz}K "

    def _sent(self, in_hex: str) -> Iterator[str]:
        outcome, heard = self._send(int(self.settings.get("PORT", 8)), in_hex)
        if outcome == NOT_JOINED:
            yield "Please join network first"
        elif outcome == TOO_LONG:
            yield f"Length error {self.device.band.rates[self.device.rate()].up_bytes}"
        elif outcome > SENT:
            yield f"No band in {1000 * outcome}ms"
        else:
            yield "Start"
            yield from (f'PORT: {to}; RX: "{data.hex().upper()}"' for to, data in heard)
            yield from ["RXWIN1, RSSI -90, SNR 5.5"] * bool(heard or self.device.time())
            yield "Done"


MODEMS: dict[str, type[EmulatedModem]] = {"rak3172": Rak3172, "wio-e5": WioE5}
