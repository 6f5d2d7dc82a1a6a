"""The parts that `edge` is handed, on ESP32, Pico, Pico W and the Unix port."""

import sys

if __file__.endswith(".mpy"):  # as flashed
    import edge
    from firmware.imports import hasten

    hasten(edge, sys.modules[__name__])
