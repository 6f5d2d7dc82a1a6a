"""Products of 60 bits from words of 32. Results stay small integers, which need no heap."""

import micropython


@micropython.viper
def product(a: int, b: int, plus: int, shift: int) -> int:
    """Return a * b + plus >> shift, or raise OverflowError beyond 2**29.

    It needs 0 <= plus < 2**29 and shift > 0.
    """
    low = (a & 32767) * (b & 32767) + plus
    middle = (a >> 15) * (b & 32767) + (a & 32767) * (b >> 15) + (low >> 15)
    a = (a >> 15) * (b >> 15) + (middle >> 15)
    if shift > 60:
        return a >> 30
    if shift > 30:
        return a >> shift - 30
    if (a >> shift - 1) + 1 >> 1:
        raise OverflowError
    return a << 30 - shift | ((middle & 32767) << 15 | low & 32767) >> shift
