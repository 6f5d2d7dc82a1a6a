"""Firmware over the air: what to send each board, keeping it on the broker, and how it fared."""
