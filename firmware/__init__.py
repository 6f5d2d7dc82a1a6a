"""The parts that `edge` is handed, on ESP32, Pico, Pico W and the Unix port."""
