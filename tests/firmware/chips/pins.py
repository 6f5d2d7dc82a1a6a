"""The classes of `machine` that reach what is wired to a chip."""

import errno
from dataclasses import dataclass

_PICO_PINS, _PICO_ADC = range(30), range(26, 30)
_ESP32_PINS = {*range(24), 25, 26, 27, *range(32, 40)}
_ESP32_FLASH, _ESP32_FIRST_INPUT_ONLY = range(6, 12), 34
_ESP32_ADC1, _ESP32_ADC2 = range(32, 40), {0, 2, 4, 12, 13, 14, 15, 25, 26, 27}
_BUFFER_BYTES, _PICO_MOST_BUFFER_BYTES = 256, 32766


def whole(number, bits=31):
    """C takes no float for an integer, and none beyond a word."""
    if not isinstance(number, int):
        raise TypeError(f"can't convert {type(number).__name__} to int")
    if abs(number) >= 1 << bits:
        raise OverflowError("overflow converting long int to machine word")
    return number


@dataclass
class Pad:
    """How a pin is set."""

    is_output: bool = False
    is_pulled_up: bool = False
    is_high: bool = False
    is_held: bool = False
    on_fall: object = None


class Pin:
    IN, OUT, PULL_UP = 0, 1, 1
    IRQ_FALLING, IRQ_RISING = 4, 8

    def __init__(self, id, /, *arguments, **settings):
        if id not in (_ESP32_PINS if self._chip.is_esp32 else _PICO_PINS):
            raise ValueError("invalid pin")
        self._id, self._pad = id, self._chip.pins.setdefault(id, Pad())
        if arguments or settings:
            self.init(*arguments, **settings)

    def init(self, mode=None, pull=None, *, value=None):
        if mode not in (None, self.IN, self.OUT):
            raise ValueError("invalid mode")
        pad = self._pad
        pad.is_output = pad.is_output if mode is None else mode == self.OUT
        pad.is_high = pad.is_high if value is None else bool(value)
        pad.is_pulled_up = pull == self.PULL_UP

    def irq(self, handler=None, trigger=None):
        is_wanted = trigger is None or trigger & self.IRQ_FALLING
        self._pad.on_fall = (lambda: handler(self)) if is_wanted else None


class Esp32Pin(Pin):
    IN, OUT, PULL_UP = 1, 3, 2
    IRQ_FALLING, IRQ_RISING = 2, 1

    def init(self, mode=None, pull=None, *, value=None, hold=False):
        if mode == self.OUT and self._id >= _ESP32_FIRST_INPUT_ONLY:
            raise ValueError("pin can only be input")
        super().init(mode, pull, value=value)
        self._pad.is_held = hold


class ADC:
    def __init__(self, pin, /):
        if pin._id not in _PICO_ADC:
            raise ValueError("Pin doesn't have ADC capabilities")
        self._id = pin._id

    def read_u16(self):
        return round(65535 * min(self._chip.volts.get(self._id, 0) / 3.3, 1))


class Esp32ADC:
    ATTN_0DB, ATTN_11DB = 0, 3

    def __init__(self, pin, /, *, atten=ATTN_0DB):
        if pin._id not in {*_ESP32_ADC1, *_ESP32_ADC2}:
            raise ValueError("invalid pin")
        self._id, self._top_volts = pin._id, {self.ATTN_0DB: 0.95, self.ATTN_11DB: 2.45}[atten]

    def read_uv(self):
        if self._id in _ESP32_ADC2 and self._chip.radio.is_active:
            raise OSError(errno.ETIMEDOUT, "Wi-Fi has the second converter")
        return round(1e6 * min(self._chip.volts.get(self._id, 0), self._top_volts))


class UART:
    """`chip.serial[tx, rx, baud]` gives the reply to what is written. Other wiring gets none."""

    def __init__(self, id, /, baudrate=115200, *, tx, rx, rxbuf=_BUFFER_BYTES, timeout=0):
        if id not in range(3 if self._chip.is_esp32 else 2):
            raise ValueError(f"UART({id}) doesn't exist")
        for name, pin, place in (("TX", tx._id, 0), ("RX", rx._id, 1)):
            if self._chip.is_esp32:
                assert pin not in _ESP32_FLASH, "the flash chip's pin: the board would crash"
            elif (pin & 3, (pin + 4) >> 3 & 1) != (place, id):
                raise ValueError(f"bad {name} pin")
        if rxbuf > _PICO_MOST_BUFFER_BYTES and not self._chip.is_esp32:
            raise ValueError("rxbuf too large")
        self._answer = self._chip.serial.get((tx._id, rx._id, baudrate), lambda data: b"")
        self._baud, self._room, self._timeout = baudrate, rxbuf, timeout
        self._unsent = self._received = b""

    def write(self, data, /):
        """With no time to wait, a Pico takes only what its buffer has room for."""
        taken = data if self._chip.is_esp32 else data[: _BUFFER_BYTES - len(self._unsent)]
        self._unsent += taken
        return len(taken) or None

    def flush(self):
        sent, self._unsent = self._unsent, b""
        if sent:
            self._chip.wait(10_000 * len(sent) // self._baud)
            self._received = (self._received + self._answer(sent))[: self._room]

    def any(self):
        self.flush()
        return len(self._received)

    def read(self, count, /):
        if not self.any():
            self._chip.wait(self._timeout)
        data, self._received = self._received[:count], self._received[count:]
        return data or None

    def readline(self):
        count = self.any()
        return self.read(self._received.find(b"\n") + 1 or count)


class SoftI2C:
    """`chip.i2c[scl, sda, address]` is the memory of a device."""

    def __init__(self, scl, sda, *, freq=400_000):
        self._pins = scl._id, sda._id

    def readfrom_mem(self, addr, memaddr, count, /):
        return bytes(self._device(addr)[memaddr : memaddr + count])

    def writeto_mem(self, addr, memaddr, data, /):
        self._device(addr)[memaddr : memaddr + len(data)] = data

    def _device(self, address):
        if (*self._pins, address) not in self._chip.i2c:
            raise OSError(errno.ENODEV)
        return self._chip.i2c[*self._pins, address]
