"""The keys of names, straight from their bytes."""

from array import array

import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as object  # the only name that viper has for it

_len = len  # finding a builtin can take an RP2040 40 microseconds


def _crc_of_nibble(crc: int) -> int:
    for _ in range(4):
        crc = crc >> 1 ^ 0xEDB88320 * (crc & 1)
    return crc


_CRC = array("I", map(_crc_of_nibble, range(16)))


@micropython.viper
def key_of(name: object, is_street: int) -> int:
    """Return the `name_key` of the stripped name, or its `street_key`."""
    crc = end = start = 0
    text = ptr8(name)
    for _ in range(int(_len(name))):  # that counts letters, not the bytes of UTF-8
        byte = text[end]
        end += 1
        if byte >> 7:
            end += 1 + int(byte >= 0xE0) + int(byte >= 0xF0)
    while start < end and (text[start] == 32 or uint(text[start] - 9) < uint(5)):
        start += 1
    while start < end and (text[end - 1] == 32 or uint(text[end - 1] - 9) < uint(5)):
        end -= 1
    if start == end:
        return 0
    table = ptr32(_CRC)
    crc = -1
    while start < end:
        byte = text[start]
        start += 1
        if is_street and uint(byte - 65) < uint(26):
            byte += 32
        crc ^= byte
        crc = crc >> 4 & 0xFFFFFFF ^ table[crc & 15]
        crc = crc >> 4 & 0xFFFFFFF ^ table[crc & 15]
    crc ^= -1
    if is_street:
        return (crc >> 16 & 65535) % 255 + 1 << 16 | crc & 65535
    return crc & 0x3FFFFFFF


@micropython.viper
def write_position(text: ptr8, at: int, lat_e6: int, lon_e6: int) -> object:
    """Fill the first `at` bytes of `text` with spaces and then the `position_name`."""
    number = lon_e6
    for mark in range(44, 31, -12):  # a comma, then a space
        rest = (number ^ number >> 31) - (number >> 31)
        end = at
        while rest or at == end:
            at -= 1
            text[at] = 48 + rest % 10
            rest //= 10
        if number < 0:
            at -= 1
            text[at] = 45
        at -= 1
        text[at] = mark
        number = lat_e6
    while at:
        at -= 1
        text[at] = 32
